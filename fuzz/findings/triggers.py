"""What triggers a failure, in a few words for a title."""

import re
from dataclasses import replace

from corpus.dtypes import ALL_DTYPES
from corpus.finding import Finding
from corpus.operators import USUAL_SETTINGS
from corpus.pattern import Condition
from corpus.schema import schema
from fuzz.findings.examples import LONGEST_VALUE, chain_words, example_words, passed_output, returned_output
from fuzz.findings.particulars import edge_cases
from fuzz.findings.phrases import (
    COMPUTED,
    condition_phrases,
    ignored,
    in_words,
    is_said,
    is_setting,
    telling_first,
)
from fuzz.graphs.cut import Draft
from fuzz.graphs.editing import data_leaves
from fuzz.graphs.queries import working_nodes
from fuzz.grouping.causes import READS_UNNAMED
from fuzz.grouping.node_conditions import ConstantOperand
from fuzz.grouping.program_patterns import PHRASES
from reports.wording import listed

_Phrases = dict[Condition, str]
_CONSTANT_OPERAND = ConstantOperand.name, ConstantOperand.value


def _keyword(name: str, finding: Finding) -> str:
    given = re.search(rf"\b{re.escape(name)}=[\w.'-]{{1,{LONGEST_VALUE}}}(?=[,)])", finding.case.source)
    return given[0] if given else name


def sole_expression(finding: Finding) -> str:
    """All that a program computes, if that is one short expression without layers."""
    (first, *more), lines = finding.case.statements or [range(0)], finding.case.source.splitlines()
    text = (
        re.sub(r"^[\w, ]+ = |^return ", "", lines[first.start].strip())
        if len(first) == 1 and not more
        else ""
    )
    return text if len(text) <= 64 and "self." not in text else ""


def _inseparable(finding: Finding) -> list[str]:
    """The optional operands of the first node that cannot go one by one, such as an Attention's past.

    The worst form has tried to do without them. A bias is not named, since nearly every such node has one.
    """
    graph, named = finding.case.graph, {each.name for each in finding.identity.pattern.conditions}
    node = working_nodes(graph)[0]
    spec = schema(node.operator, graph.opset)
    if (
        len(working_nodes(finding.identity.case.graph)) > 2
        or node.subgraphs
        or not spec
        or "operand" in named
    ):
        return []
    given = (i for i in sorted(spec.optional - spec.parameters) if any(node.inputs[i : i + 1]))
    names = [name for name in map(spec.input_name, given) if name not in {*named, *USUAL_SETTINGS, "bias"}]
    return [
        f"with {name}"
        for name in names[:2]
        if (len(names) > 1 or name == "past") and not is_said(name, finding)
    ]


def _is_folded(finding: Finding) -> bool:
    """The minimizer prefers inputs. So a case that is left without any most likely needs its constants."""
    graph = finding.case.graph
    is_plain = graph.operators() != ["Identity"] and not any(node.subgraphs for node in graph.nodes)
    return finding.minimized and is_plain and not graph.inputs and bool(data_leaves(Draft(graph, [{}])))


def _is_outdone(guess: str, finding: Finding) -> bool:
    """By a trait of the same operand. Many bodies read an outer value, so any trait says more than that.

    The minimizer leaves out every input that it can, so any condition says more than an absent input.
    """
    if guess.startswith("with no ") and condition_phrases(finding):
        return True
    return is_said(guess.split()[-1], finding) or bool(finding.triggers and "outer" in guess)


def _is_told_by_a_trait(condition: Condition, phrase: str, finding: Finding) -> bool:
    """A trait may say more exactly than a condition which operands are constant, or have a float type."""
    traits = " ".join(finding.triggers)
    if condition.name == "dtype":
        return "float" in phrase and phrase.split()[-1] in traits.split()
    if condition[:2] != _CONSTANT_OPERAND:
        return False
    names_them = phrase.startswith("with constant ")
    return bool(re.search("only some" if names_them else "an operand of|constant", traits))


def _with_axis(guess: str, phrases: _Phrases) -> str:
    """A per-axis scale is common. If its axis is a condition, a short title must not lose that."""
    axis = next((words for each, words in phrases.items() if each.name == "axis" and "=" in words), "")
    return f"{guess} along {axis.split()[-1]}" if axis and "per-axis" in guess else guess


def _with_guesses(finding: Finding, phrases: _Phrases) -> list[str]:
    """Add what the minimal example suggests, and leave out the conditions that this names again."""
    guesses = [_with_axis(each, phrases) for each in edge_cases(finding) if not _is_outdone(each, finding)]
    named = set(re.findall(r"\w+", " ".join(guesses)))
    phrases = {
        each: words for each, words in phrases.items() if not (is_setting(each) and each.name in named)
    }
    details = _inseparable(finding)
    # With several outputs, the one that is returned need not be the one at fault.
    if not (details or finding.triggers or any(each.name == "outputs" for each in phrases)):
        details = [returned_output(finding)]
    if passed := passed_output(finding):
        phrases = {each: words for each, words in phrases.items() if each.name != "outputs"}
    return list(filter(None, (passed, *guesses, *in_words(phrases), *details)))


def _with_details(finding: Finding, found: _Phrases) -> list[str]:
    """Add what the example and the later runs show. Without any trigger, the example itself is described."""
    if finding.cause == READS_UNNAMED:  # the nodes' other settings only make it show
        return finding.triggers
    found = {each: words for each, words in found.items() if not _is_told_by_a_trait(each, words, finding)}
    if any(words.endswith(COMPUTED) for words in found.values()):
        found = {each: words for each, words in found.items() if words != ConstantOperand.phrase}
    phrases = [*finding.triggers, *(_with_guesses(finding, found) if finding.minimized else ())]
    if _is_folded(finding) and not any("onstant" in each for each in phrases):
        phrases = [*(phrases or [example_words(finding)]), "with only constant inputs"]
    constants = {
        name for each in phrases if each.startswith("with constant ") for name in re.findall(r"\w+", each)
    }
    phrases = [
        each for each in dict.fromkeys(phrases) if each and each.removeprefix("with ") not in constants
    ]
    if setting := ignored(finding):
        return [each for each in phrases if each != f"with {setting}"]
    return phrases or _without_a_trigger(finding)


def _without_a_trigger(finding: Finding) -> list[str]:
    # The form that is shown may have an edge case of its own, and so may a lone node that was not minimized.
    has_its_own = finding.smallest or len(working_nodes(finding.case.graph)) == 1
    if has_its_own and (phrases := edge_cases(replace(finding, smallest=None))):
        return phrases
    if words := chain_words(finding):
        return [words]
    # A chain and the pass that rewrites it say enough, unless the fault may lie in a body.
    has_body = any(node.subgraphs for node in finding.case.graph.nodes)
    says_enough = finding.blame and len(finding.identity.pattern.labels) > 1 and not has_body
    return [example_words(finding)] * (not says_enough)


def triggers(finding: Finding) -> tuple[list[str], list[str]]:
    """The conditions in words: what follows "with", the most telling first, and the other phrases."""
    if finding.is_program:
        conditions = telling_first(finding)
        keywords = [
            _keyword(each.name, finding) for each in conditions if each.label and not sole_expression(finding)
        ]
        others = [PHRASES[each.name, each.value] for each in conditions if not each.label]
        on = [each.removeprefix("on ") for each in others if each.startswith("on ")]
        return keywords, [f"on {listed(on)}"] * bool(on) + [each for each in others if each[:3] != "on "]
    found = condition_phrases(finding)
    if not finding.setup.front_end.reads_onnx:  # PyTorch and JAX have other names for attributes
        phrases = [each for each in in_words(found) if not each.startswith("with ") or "dynamic" in each]
    else:
        phrases = in_words(found) if finding.gap else _with_details(finding, found)
    on = [each.removeprefix("on ") for each in phrases if each.startswith("on ")]
    if len(on) > 1 and (dtype := next((each for each in on if each in map(str, ALL_DTYPES)), None)):
        on.remove(dtype)
        on[-1] += f" of type {dtype}"
    others = [each for each in phrases if each and not each.startswith(("with ", "on "))]
    with_ = [each.removeprefix("with ") for each in phrases if each.startswith("with ")]
    return with_, [f"on {listed(on)}", *others] if on else others
