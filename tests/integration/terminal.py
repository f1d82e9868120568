"""A person at a terminal."""

import os
import pty
import select

from harness import PATIENCE

CTRL_C = "\x03"


class Terminal:
    """A command that runs on a terminal of its own, as its controlling process."""

    def __init__(self, shell, *command):
        self.keyboard, device = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
        self.process = shell.start("setsid", "--ctty", *command, env={"SHELL": "/bin/bash"}, **streams)
        os.close(device)
        self.screen = ""

    def type(self, text):
        os.write(self.keyboard, text.encode())

    def expect(self, text):
        while text not in self.screen:
            assert select.select([self.keyboard], [], [], PATIENCE)[0], f"no {text!r} in {self.screen!r}"
            self.screen += os.read(self.keyboard, 4096).decode()
        self.screen = self.screen.split(text, 1)[1]

    def hang_up(self):
        os.close(self.keyboard)

    def status(self):
        return self.process.wait(PATIENCE)
