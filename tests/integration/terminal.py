"""Uses gbctl at a pseudo-terminal. The argument is the value on which kernel k never ends."""

import os
import pty
import signal
import subprocess
import sys
import termios

GBCTL = ["gbctl"] + (["--no-lane"] if os.environ.get("GB_TRANSPORT") == "nng" else [])


class Terminal:
    def __init__(self, words):
        self.seen = ""
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execvp("gbctl", GBCTL + words.split())

    def read(self):
        try:
            more = os.read(self.fd, 4096).decode()
        except OSError:
            more = ""
        self.seen += more
        return more

    def wait_for(self, text, times=1):
        while self.seen.count(text) < times:
            assert self.read(), f"no {text!r} in {self.seen!r}"

    def echoes(self):
        return bool(termios.tcgetattr(self.fd)[3] & termios.ECHO)

    def finish(self, keys=b""):
        if keys:
            os.write(self.fd, keys)
        while self.read():
            pass
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


signal.alarm(120)

numbers = [str(n) for n in range(100)]
long_run = f"run saxpy a=0 x=random:100 y={','.join(numbers)}"
piped = subprocess.run(GBCTL + long_run.split(), check=True, capture_output=True, text=True)
assert (piped.stdout.split(), piped.stderr) == (numbers, "")
shown = Terminal(long_run)
assert shown.finish() == 0
assert "\r\n".join([*numbers[:10], "...", *numbers[90:]]) in shown.seen, shown.seen
assert "y is f32[100], shortened here" in shown.seen

with open("wide.csv", "w") as file:
    file.write(",".join(numbers))
wide = Terminal("run matmul a=@- b=@wide.csv")
assert wide.finish(b"1\n\x04") == 0, wide.seen
assert "0,1,2,3,...,96,97,98,99\r\n" in wide.seen, wide.seen

stuck = Terminal(f"run k x=1,{sys.argv[1]} --batch-size 1")
stuck.wait_for("k [############            ]  50%")
assert stuck.finish(b"\x03") == 1
assert " \rgbctl: CANCELLED" in stuck.seen, stuck.seen

for key, status in ((b"q", 0), (b"\x03", -signal.SIGINT)):
    top = Terminal("top --interval 10ms")
    top.wait_for("\033[H", times=3)
    assert "cpu:0" in top.seen
    assert not top.echoes()
    assert top.finish(key) == status
    assert top.echoes()
print("ok")
