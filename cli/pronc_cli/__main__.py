"""`python -m pronc_cli` is `pronc`."""

from pronc_cli.main import main

if __name__ == "__main__":
    main()
