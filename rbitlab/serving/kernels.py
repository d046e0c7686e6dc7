"""Kernels forked from a process that has done the imports, to start at once and share memory."""

import asyncio
import contextlib
import multiprocessing
import multiprocessing.forkserver
import os
import signal
import threading
from pathlib import Path
from typing import Any

import traitlets
from jupyter_client.provisioning import LocalProvisioner
from jupyter_server.services.kernels.kernelmanager import ServerKernelManager


def warm_up(empty_folder: str) -> None:
    """Start the imports in the background, in a process that never holds a visitor's data."""
    multiprocessing.set_forkserver_preload(["rbitlab.serving.preload"])
    # Ctrl+C is for the server. The new process inherits this, or its imports would end in a trace.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        # In the user's own folder, a stray random.py would be imported.
        with contextlib.chdir(empty_folder):
            multiprocessing.forkserver.ensure_running()
    finally:
        signal.signal(signal.SIGINT, handler)


def _share_results(kernel: Any, results_folder: str) -> None:
    from rbitlab.serving.sharing.guard import Guard
    from rbitlab.serving.sharing.store import Store
    from rbitlab.widgets.explorer import Explorer

    guard = Guard(Path.cwd())
    guard.watch_seeds()
    guard.watch_messages(kernel)
    Explorer.slots = Store(Path(results_folder), guard)


def _end_with_the_server() -> None:
    """A server that is killed stops no kernel, and ipykernel would only watch the fork's parent."""
    server: Any = multiprocessing.parent_process()
    server.join()
    os._exit(1)


def _run_kernel(connection_file: str, folder: str, results_folder: str) -> None:
    import ipywidgets
    import numpy as np
    from ipykernel.kernelapp import IPKernelApp

    os.setsid()  # Jupyter signals a kernel's whole process group
    os.chdir(folder)
    np.random.seed()  # noqa: NPY002 (or every fork would draw the same "unseeded" numbers)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    # With no parent, a kernel prints how to connect to it. With 1, it is quiet and watches nothing.
    app = IPKernelApp.instance(parent_handle=1)
    app.initialize(["-f", connection_file, "--HistoryManager.enabled=False"])
    ipywidgets.register_comm_target()  # done on import only where a kernel is already running
    _share_results(app.kernel, results_folder)
    app.start()


class _Fork(multiprocessing.context.ForkServerProcess):
    """A forked process, with the part of Popen's interface that Jupyter uses."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return self.exitcode

    wait = poll  # Jupyter waits only once the process has ended

    def send_signal(self, signum: int) -> None:
        if self.pid and self.is_alive():
            os.kill(self.pid, signum)


class _ForkProvisioner(LocalProvisioner):
    async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> Any:
        manager: Any = self.parent
        arguments = manager.connection_file, kwargs["cwd"], manager.results_folder
        fork: Any = _Fork(target=_run_kernel, args=arguments)
        await asyncio.to_thread(fork.start)  # the first one waits for the imports
        self.process = fork
        self.pid = self.pgid = fork.pid
        return self.connection_info


class ForkedKernelManager(ServerKernelManager):
    """Forks its kernel. Jupyter's public way to choose that is an installed entry point."""

    results_folder = traitlets.Unicode(help="For the results that kernels share.").tag(config=True)

    async def _async_pre_start_kernel(self, **kwargs: Any) -> Any:
        self.provisioner = _ForkProvisioner(kernel_spec=self.kernel_spec, parent=self)
        return await super()._async_pre_start_kernel(**kwargs)

    async def _async_interrupt_kernel(self) -> None:
        """Jupyter interrupts a kernel before it stops it, and a busy one would log a complaint."""
