"""Running cells in a real notebook kernel, in a network of its own."""

import subprocess
import sys

import nbformat

from isolation import own_network

EXECUTE = """
import sys, jupyter_client, nbclient, nbformat
notebook = nbformat.read(sys.argv[1], 4)
manager = jupyter_client.AsyncKernelManager(transport="ipc", ip="kernel")  # files, so that it needs no address
nbclient.NotebookClient(notebook, manager, timeout=500).execute(cleanup_kc=True)
nbformat.write(notebook, sys.argv[1])
"""


def executed(sources, folder):
    """The cells, with their outputs. An error in one fails the test."""
    file = folder / "trial.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources))), file)
    subprocess.run([*own_network(), sys.executable, "-c", EXECUTE, file], cwd=folder, check=True, timeout=600)
    return nbformat.read(file, 4).cells
