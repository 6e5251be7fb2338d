"""The plan's verdict in words, for the terminal, Python, the check's page and the researcher's."""

import math
from typing import TypedDict

from gazelens.analysis.subsampling import FEWEST_PEOPLE
from gazelens.errors import count
from gazelens.gaze import planning
from gazelens.gaze.planning import ReaderPlan, Recruitment
from gazelens.report.wording import language_name, listing

# With fewer readers on an item than this, a real signal is often missed.
_SMALL_PILOT = 10
# The test of agreement needs this many texts.
_FEWEST_TEXTS = 3
_AGREE = "agree on which words they look at"


class RecruitmentWording(TypedDict):
    headline: str
    """Its first sentence is the number of people to recruit."""
    allowance: str
    """What that number allows for."""
    plans: list[tuple[str, str]]
    """For each language and kind of tracker, its name and its plan."""


def recruitment_wording(recruitment: Recruitment) -> RecruitmentWording:
    plans = sorted(recruitment.plans, key=lambda plan: not plan.recruited_for)
    return RecruitmentWording(
        headline=" ".join([_number(recruitment), *_findings(recruitment)]),
        allowance=_allowance(recruitment),
        plans=[(group_name(p.language, p.tracker), _plan(p)) for p in plans],
    )


def recruitment_sentences(recruitment: Recruitment) -> list[str]:
    wording = recruitment_wording(recruitment)
    plans = [f"{name}: {plan}" for name, plan in wording["plans"]]
    return [text for text in (wording["headline"], wording["allowance"], *plans) if text]


def group_name(language: str, tracker: str) -> str:
    return f"{language_name(language)}, {tracker}"


def _people(number: int, more: str = "") -> str:
    return f"{number:,} {more}{'person' if number == 1 else 'people'}"


def _number(recruitment: Recruitment) -> str:
    if recruitment.people:
        has_begun = any(plan.usable is not None for plan in recruitment.plans)
        return f"Recruit {_people(recruitment.people, 'more ' if has_begun else '')}."
    is_done = recruitment.outcome in (planning.ENOUGH, planning.REACHED)
    return "Recruit no more people." if is_done else "Recruit no more people for now."


def _findings(recruitment: Recruitment) -> list[str]:
    """What a researcher must know along with the number."""
    plans = [plan for plan in recruitment.plans if plan.recruited_for]

    def where(found: list[ReaderPlan]) -> str:
        names = [f"{language_name(plan.language)} ({plan.tracker})" for plan in found]
        return "" if len(found) == len(recruitment.plans) else f" in {listing(names)}"

    sentences = []
    if (unusable := [plan for plan in plans if plan.outcome == planning.UNUSABLE]) or not plans:
        sentences.append(f"No trial{where(unusable)} is usable.")
    if empty := [plan for plan in plans if plan.outcome == planning.NOTHING]:
        sentences.append(
            f"Gaze was recorded, but so far readers{where(empty)} do not clearly {_AGREE}."
        )
        sentences.append(_without_agreement(empty))
    guessed = [plan for plan in plans if plan.basis == planning.RULE_OF_THUMB]
    if recruitment.outcome == planning.ENOUGH:
        sentences.append(f"The study has enough readers{where(plans)}.")
    elif recruitment.outcome == planning.REACHED:
        sentences.append(f"Every item{where(plans)} has its planned readers.")
    if guessed and recruitment.outcome in (planning.RECRUIT, planning.REACHED):
        sentences.append(f"The plan{where(guessed)} is only a rule of thumb so far.")
    return sentences


def _without_agreement(plans: list[ReaderPlan]) -> str:
    """Whether to go on recruiting although readers do not agree."""
    check = "check that the gaze in a few recordings follows the text"
    is_pilot = all(plan.readers < _SMALL_PILOT for plan in plans)
    why = "That is common with so few readers." if is_pilot else "More readers may not change that."
    if not any(plan.sittings for plan in plans):
        return f"{why} Plan for more readers only after you {check}."
    if is_pilot:
        return f"{why} Go on recruiting, but first {check}."
    return f"{why} First {check}, and recruit only if it does."


def _allowance(recruitment: Recruitment) -> str:
    people, sentences = recruitment.people, []
    if recruitment.outcome == planning.UNUSABLE and recruitment.obstacle:
        sentences.append(recruitment.obstacle)
    if people:
        margin = people - recruitment.expected
        luck = f", and adds {_people(margin)} as a margin for bad luck" if margin > 0 else ""
        sentences.append(
            f"The number allows for unusable trials and for people who leave{luck}. Each item (a "
            f"text with its task) then has a {planning.CONFIDENCE:.0%} chance of getting its "
            "planned number of readers."
        )
    if recruitment.expected < people:
        sentences.append(
            f"With average luck it takes {_people(recruitment.expected)}, so you may save money by "
            "recruiting those first and checking again."
        )
    if recruitment.finishing and (finishing := math.ceil(people * recruitment.finishing)) < people:
        sentences.append(
            f"Of the {people:,}, about {finishing:,} will finish. If your platform replaces those "
            "who do not, open only that many places."
        )
    return " ".join(sentences)


def _plan(plan: ReaderPlan) -> str:
    if plan.outcome == planning.UNUSABLE:
        return "No trial is usable. Remove the cause before you recruit more."
    readers = count(plan.most, "usable reader")
    if plan.fewest < plan.most:
        readers = f"{plan.fewest:,} to {plan.most:,} usable readers"
    sentences = [f"So far, each item has {readers}.", _evidence(plan), _basis(plan)]
    if plan.outcome == planning.ENOUGH:
        sentences.append("That is enough.")
    if not plan.recruited_for:
        sentences.append("These trials are analysed separately, so recruit nobody for them.")
        if plan.sittings:
            people = _people(plan.sittings, "more ")
            sentences.append(f"A study with the {plan.tracker} alone would take {people}.")
    elif plan.sittings:
        sentences.append(_arithmetic(plan, plan.sittings))
    return " ".join(filter(None, sentences))


def _arithmetic(plan: ReaderPlan, people: int) -> str:
    """How the trials that are lacking lead to the number of `people`."""
    size = max(round(plan.items_a_sitting, 1), 0.1)
    sentences = [
        f"The plan still needs {count(plan.lacking, 'usable trial')}, on "
        f"{count(plan.items - plan.complete, 'item')}.",
        f"A person reads about {size:g} item{'' if size == 1 else 's'}, and "
        f"{plan.assumed_usable:.0%} of trials are assumed to be usable.",
    ]
    if plan.usable is not None and f"{plan.usable:.0%}" != f"{plan.assumed_usable:.0%}":
        sentences.append(
            f"That share blends the {plan.usable:.0%} seen so far with a rule of thumb of "
            f"{planning.RULES_OF_THUMB[plan.tracker].usable:.0%}, which counts for less as more "
            "people take part."
        )
    if_even = plan.lacking / plan.items_a_sitting / plan.assumed_usable
    if plan.expected > math.ceil(if_even):
        sentences.append(
            "Nobody reads a text twice, so the texts that lack the most trials decide the number."
        )
    if plan.expected < people:
        sentences.append(
            f"It therefore takes {_people(plan.expected)} with average luck, and {people:,} with "
            "the margin for bad luck."
        )
    else:
        sentences.append(f"It therefore takes {_people(people)}.")
    return " ".join(sentences)


def _basis(plan: ReaderPlan) -> str:
    if plan.basis == planning.DESIGN:
        return f"You planned {count(plan.planned, 'reader')} for each item."
    if plan.basis == planning.GAZE and plan.planned == plan.needed:
        return "The plan takes that estimate as it is, without a margin."
    planned = f"The plan is to have {count(plan.planned, 'reader')} for each item"
    if plan.basis == planning.RULE_OF_THUMB:
        return f"{planned}, which is a rule of thumb for the {plan.tracker}."
    return f"{planned}."


def _evidence(plan: ReaderPlan) -> str:
    """What the gaze itself says about the readers that an item needs."""
    low, high = plan.needed_low, plan.needed_high
    at_least = ""
    if low is not None and plan.readers < low < math.inf:
        at_least = f" An item needs at least {low:,.0f} readers, and perhaps far more."
    if plan.signal is None:
        return _why_untested(plan)
    if not plan.signal:
        return (
            "Readers' gaze is not clearly more alike than the page's layout alone would make it."
            + at_least
        )
    if plan.needed is None or math.isinf(plan.needed):
        return f"Readers {_AGREE}, but too weakly to say how many readers an item needs.{at_least}"
    needs = f"From this gaze, we estimate that an item needs {plan.needed:,.0f} readers"
    if low is None or high is None:
        return f"{needs}, which is very uncertain."
    if math.isinf(high):
        return f"{needs}, which is very uncertain: from {low:,.0f} up, with no limit."
    return f"{needs} (95% interval: {low:,.0f} to {high:,.0f})."


def _why_untested(plan: ReaderPlan) -> str:
    """What is lacking for the test of whether readers agree."""
    to_tell = f"to tell whether readers {_AGREE}"
    if plan.texts < _FEWEST_TEXTS:
        return (
            f"It takes at least {_FEWEST_TEXTS} different texts {to_tell}, and the items have "
            f"only {plan.texts}. Add more texts, because more readers will not make up for them."
        )
    if plan.most < FEWEST_PEOPLE:
        pilot = " Start with a pilot." if plan.recruited_for and plan.usable is None else ""
        return f"That is too few {to_tell}, which takes about {FEWEST_PEOPLE} per item.{pilot}"
    return f"Too few different texts have usable readers so far {to_tell}."
