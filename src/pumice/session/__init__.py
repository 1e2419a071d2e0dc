"""Cleaning step by step, with a person in the loop. The workbench is a page over these functions.

Each takes a Session first. The QUESTIONS give plain data and change nothing; the ACTIONS are saved and can be undone.
"""

from collections.abc import Callable
from typing import Any

from pumice.model.errors import message_of
from pumice.model.scratch import scratch_folder
from pumice.session.arriving import Arriving
from pumice.session.editing import (
    add_step,
    choose_rows,
    delete_step,
    edit_step,
    learn,
    preview,
    remove_redundant,
    remove_row,
    step_at,
    step_forms,
    switch_step,
)
from pumice.session.filters import Filter, View
from pumice.session.grid import cell, facet, header, page
from pumice.session.merging import answer_pairs, duplicates, merge_duplicates
from pumice.session.review import Choice, correct, decide, finding_groups, findings, rows_to_label, whole_row
from pumice.session.session import Session
from pumice.session.status import Export, cancel, detect, export, overview, read_as
from pumice.session.studies import (
    approved_rules,
    decide_rule,
    proposed_rules,
    redundancy,
    spellings,
    strange_rows,
    violations,
)

QUESTIONS: tuple[Callable[..., Any], ...] = (
    overview, page, header, facet, cell, finding_groups, findings, whole_row, rows_to_label, step_forms, step_at,
    preview, learn, proposed_rules, approved_rules, violations, spellings, strange_rows, redundancy, duplicates,
    cancel, detect,
)  # fmt: skip
ACTIONS: tuple[Callable[..., None], ...] = (
    read_as, add_step, edit_step, switch_step, delete_step, remove_row, choose_rows, decide, correct, decide_rule,
    remove_redundant, answer_pairs, merge_duplicates, Session.undo, Session.redo,
)  # fmt: skip

__all__ = [
    "ACTIONS",
    "QUESTIONS",
    "Arriving",
    "Choice",
    "Export",
    "Filter",
    "Session",
    "View",
    "add_step",
    "answer_pairs",
    "approved_rules",
    "cancel",
    "cell",
    "choose_rows",
    "correct",
    "decide",
    "decide_rule",
    "delete_step",
    "detect",
    "duplicates",
    "edit_step",
    "export",
    "facet",
    "finding_groups",
    "findings",
    "header",
    "learn",
    "merge_duplicates",
    "message_of",
    "overview",
    "page",
    "preview",
    "proposed_rules",
    "read_as",
    "redundancy",
    "remove_redundant",
    "remove_row",
    "rows_to_label",
    "scratch_folder",
    "spellings",
    "step_at",
    "step_forms",
    "strange_rows",
    "switch_step",
    "violations",
    "whole_row",
]  # fmt: skip
