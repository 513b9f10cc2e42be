"""Makes Fortran calls in another process, which is programs/call_server.c.

A number is sent as 64 bits, and a block as its size and then its bytes. A session is one byte, a
block that sets an environment variable, any number of calls and an empty block. The server echoes
the first byte once the session has ended. A call is its symbol as a block, the number of arguments,
and a block for each. The answer is the bytes of every argument after the call. In place of
dgees's SELECT goes the word "select" and a double, which the real parts are to exceed.
"""

import contextlib
import ctypes
import functools
import subprocess

from blas import Address


def number(value):
    return bytes(ctypes.c_uint64(value))


def block(data):
    return number(len(data)) + data


def buffer_of(argument):
    if hasattr(argument, "select"):
        return memoryview(b"select" + bytes(ctypes.c_double(argument.select.cut)))
    return memoryview(argument.array.view("u1") if isinstance(argument, Address) else argument)


class Server:
    def __init__(self, command):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pipesize=1 << 20
        )

    def exchange(self, request, answer_size):
        self.process.stdin.write(request)
        self.process.stdin.flush()
        answer = self.process.stdout.read(answer_size)
        assert len(answer) == answer_size, "the server has died"
        return answer

    @contextlib.contextmanager
    def fresh_process(self, variable, value):
        self.exchange(b"." + block(f"{variable}={value}".encode()), 0)
        yield
        self.exchange(block(b""), 1)

    def close(self):
        self.process.stdin.close()
        assert self.process.wait() == 0


class RemoteLibrary:
    """Stands in for a ctypes library. `exchange` answers each request, as a Server's does."""

    def __init__(self, exchange):
        self.exchange = exchange

    def __getitem__(self, symbol):
        return functools.partial(self.call, symbol)

    def call(self, symbol, *arguments):
        """The server adds the lengths of the options itself."""
        buffers = [buffer_of(x) for x in arguments if not isinstance(x, ctypes.c_size_t)]
        request = [block(symbol.encode()), number(len(buffers)), *map(block, buffers)]
        answer = memoryview(self.exchange(b"".join(request), sum(map(len, buffers))))
        for buffer in buffers:
            if buffer.readonly:
                assert bytes(answer[: len(buffer)]) == bytes(buffer), "an input was written"
            else:
                buffer[:] = answer[: len(buffer)]
            answer = answer[len(buffer) :]
