from auditor.garbage import collect_seldom_until_exit


def main() -> None:
    collect_seldom_until_exit()

    from auditor import cli

    cli.main(prog_name="auditor")


if __name__ == "__main__":
    main()
