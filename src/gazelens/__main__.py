"""Run the command line as `python -m gazelens`."""

from gazelens.cli import main

if __name__ == "__main__":
    main()
