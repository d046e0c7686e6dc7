import gzip
import os

from rbitlab.serving import compression


def test_a_file_is_compressed_once_and_again_when_it_changes(tmp_path, monkeypatch):
    compressed, compress = [], gzip.compress

    def counting(data, **options):
        compressed.append(data)
        return compress(data, **options)

    monkeypatch.setattr(gzip, "compress", counting)
    source = tmp_path / "page.js"
    for second, text in enumerate([b"one", b"two"]):
        source.write_bytes(text)
        os.utime(source, (second, second))
        for _ in range(3):
            copy = compression.gzipped_copy(source, tmp_path)
            assert gzip.decompress(copy.read_bytes()) == text
        assert copy.stat().st_mtime == second
    assert compressed == [b"one", b"two"]
