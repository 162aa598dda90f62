"""Kept until cli/study.py imports from options."""

from bnnsolve.cli.options import Scheduler as Scheduler
