import atexit
import gc

from auditor.garbage import OBJECTS_BETWEEN_SEARCHES


def main() -> None:
    # Our libraries make millions of objects as they load, nearly all of which stay. Searching
    # them for cycles, then and again at exit, took a third of a short command's time.
    gc.set_threshold(OBJECTS_BETWEEN_SEARCHES)
    atexit.register(gc.freeze)

    from auditor import cli

    cli.main(prog_name="auditor")


if __name__ == "__main__":
    main()
