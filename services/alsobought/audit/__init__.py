"""Checks a catalog's labels by the vote of each item's neighbours."""

from alsobought.audit.auditor import Audit, audit, audit_snapshot
from alsobought.audit.reading import read_subject
from alsobought.audit.results import AuditResult, Finding
from alsobought.audit.settings import AuditSettings
from alsobought.audit.subject import Subject

__all__ = [
    "Audit",
    "AuditResult",
    "AuditSettings",
    "Finding",
    "Subject",
    "audit",
    "audit_snapshot",
    "read_subject",
]
