// The server puts the widgets' shared.js, kept.js, room.js and work.js before this, so that both have one code.
export {
  button, droppedFiles, h,
  followKept, keptNames, readKept, unstored, writeKept,
  askServer, CLASS, classId, linkedGroup, OFFERED, receiptFor, RECEIPTS, SEAT, takeSeat, xsrfToken,
  ERASED, eraseWork, isBegun, keptWork, nameBox, saveKeptAnswers, student, STUDENT,
};
