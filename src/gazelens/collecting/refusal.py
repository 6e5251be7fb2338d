"""The error by which the server refuses a request."""


class Refusal(Exception):
    """A request that is not carried out. `code` names the wording that a reader is shown."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
