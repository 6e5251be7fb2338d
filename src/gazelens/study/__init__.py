"""The two things that all subpackages share: a study, and word scores over its words."""

from gazelens.study.study import Study

__all__ = ["Study"]
