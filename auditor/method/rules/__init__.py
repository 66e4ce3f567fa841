"""Combination rules: values that occur together in one decision and hardly in any other."""

from auditor.method.rules.contrast import RARE_SHARE as RARE_SHARE
from auditor.method.rules.covering import rule_sets as rule_sets
from auditor.method.rules.finding import find_rules as find_rules
from auditor.method.rules.finding import rarest as rarest
from auditor.method.rules.finding import single_counts as single_counts
from auditor.method.rules.meeting import meets as meets
from auditor.method.rules.miner import Miner as Miner
from auditor.method.rules.precision import ModelCheck as ModelCheck
from auditor.method.rules.results import Condition as Condition
from auditor.method.rules.results import Coverage as Coverage
from auditor.method.rules.results import Rule as Rule
from auditor.method.rules.results import RuleSearch as RuleSearch
from auditor.method.rules.results import RuleSet as RuleSet
from auditor.method.rules.results import Unseen as Unseen
from auditor.method.rules.search import BUDGET as BUDGET
from auditor.method.rules.search import LARGE_BUDGET as LARGE_BUDGET
from auditor.method.rules.unseen import coverage as coverage
from auditor.method.rules.unseen import unseen_combinations as unseen_combinations
