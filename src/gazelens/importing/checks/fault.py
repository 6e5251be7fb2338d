"""What a check finds."""

from dataclasses import dataclass, field

from gazelens.errors import GazelensError
from gazelens.formats.recordings.profile import Profile
from gazelens.options import spell


@dataclass
class Fault:
    """Something in the data that is impossible in reading.

    Attributes:
        problem: What was found, as a sentence without its full stop.
        repairs: The changes to the layout that would each fix the problem.
        is_certain: Whether a single repair may be made without asking.
        advice: What else the user can do, as sentences.
        check: The name under which the user can switch the check off, if that can be right.
        is_guess: Whether nothing was wrong, and the repair only adds to what is known.
        line: The file and the line, if one line shows it.
    """

    problem: str
    repairs: list[Profile] = field(default_factory=list)
    is_certain: bool = True
    advice: str = ""
    check: str | None = None
    is_guess: bool = False
    line: str | None = None

    @property
    def repair(self) -> Profile | None:
        return self.repairs[0] if len(self.repairs) == 1 and self.is_certain else None

    def receipt_line(self) -> str:
        assert self.repair is not None
        flags = self.repair.flags()
        change = f"The file was read as if you had passed {flags}." if flags else self.advice
        return f"{self.problem[0].upper()}{self.problem[1:]}. {change}"

    def refusal(self, file: object, *, is_stored: bool = False) -> GazelensError:
        """The error for a file or, with `is_stored`, for the recordings of an earlier import."""
        sentences = [f"{self.line or file}: {self.problem}."]
        if flags := [repair.flags() for repair in self.repairs if repair.flags()]:
            opening = "Pass whichever is right:" if flags[1:] else "The data passes this check with"
            sentences.append(f"{opening} {', or '.join(flags)}.")
        if self.advice:
            sentences.append(self.advice)
        if is_stored:
            sentences.append(
                "These recordings were imported earlier. To change how they are read, also add "
                f"their files to this import, and pass {spell('replace', True)}."
            )
        if self.check:
            skip = spell("skip_checks", self.check)
            sentences.append(f"If the data is correct as it is, turn this check off with {skip}.")
        return GazelensError(" ".join(sentences))
