import click

from annotator.console import say
from annotator.errors import MachineError


@click.command("compile")
def command() -> None:
    """Compile the kernels for this kind of CPU now, so that no run waits for that.

    Run it while an image or a shared installation is still writable. All its users then get the compiled code.

    \b
    Example:
      annotator compile
    """
    from annotator.compiling import compile_kernels
    from annotator.lattice.kernel_cache import writable_place

    if (place := writable_place()) is None:
        raise MachineError("neither the installation nor the home folder is writable; set NUMBA_CACHE_DIR")
    compile_kernels()
    say(f"the kernels are compiled for this kind of CPU, and kept in {place}")
