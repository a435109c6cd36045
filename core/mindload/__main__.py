"""`python -m mindload`."""

from .cli.process import program

if __name__ == "__main__":
    program()
