"""Runs Python programs in processes that are forked after their slow imports.

`fork_server.py serve SOCKET` is the server. `fork_server.py run SOCKET MODULES ...` stands in for `python ...`:
it hands its arguments, environment, folder and standard streams to the server, and exits as the program does.
If it is killed, so is the program. Tests get that command from the `preloaded_python` fixture.
"""

# `run` has to start at once, so the other functions import what only they need.
import marshal
import os
import socket
import sys

STREAMS = [0, 1, 2]


def run(path, modules, *arguments):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(path)
        socket.send_fds(server, [b"."], STREAMS)
        server.sendall(marshal.dumps((modules.split(","), arguments, dict(os.environ), os.getcwd())))  # noqa: PTH109
        sys.exit(server.recv(1)[0])


def serve(path):
    import gc
    import importlib
    import signal

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Nobody waits for the watchers.
    listener = socket.create_server(path, family=socket.AF_UNIX)
    print("Ready", flush=True)
    while True:
        client, _ = listener.accept()
        _, streams, _, _ = socket.recv_fds(client, 1, len(STREAMS))
        with client.makefile("rb") as request:
            modules, arguments, environment, folder = marshal.load(request)
        gc.disable()
        for module in modules:
            importlib.import_module(module)
        gc.freeze()
        if os.fork() == 0:
            break
        client.close()
        for stream in streams:
            os.close(stream)

    listener.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if program := os.fork():
        watch(program, client)
    client.close()
    gc.enable()
    for stream, number in zip(streams, STREAMS, strict=True):
        os.dup2(stream, number)
        os.close(stream)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    run_as_main(*arguments)


def watch(program, client):
    """Tell the client the program's exit status, or kill the program when the client has gone."""
    import signal
    import threading
    from contextlib import suppress

    def kill_when_abandoned():
        client.recv(1)
        with suppress(ProcessLookupError):
            os.kill(program, signal.SIGKILL)

    try:
        threading.Thread(target=kill_when_abandoned).start()
        _, status = os.waitpid(program, 0)
        client.sendall(bytes([os.waitstatus_to_exitcode(status) % 256]))
    finally:
        os._exit(0)


def run_as_main(script, *arguments):
    import runpy

    if script == "-c":
        code, *arguments = arguments
        sys.argv = [script, *arguments]
        exec(code, {"__name__": "__main__"})
    elif script == "-m":
        sys.argv = list(arguments)
        runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv = [script, *arguments]
        runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    {"run": run, "serve": serve}[sys.argv[1]](*sys.argv[2:])
