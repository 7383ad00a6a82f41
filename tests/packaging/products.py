import subprocess


def run(*command, **options):
    """The output of a command that must succeed."""
    return subprocess.check_output(command, text=True, **options)
