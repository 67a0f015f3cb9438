"""Describe the result of a check for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from corpus.graph import Node
from fuzz.graphs.queries import working_nodes
from fuzz.user_models.checking import Account
from fuzz.user_models.subject import RANDOM, Subject
from reports.wording import counted, gist, graph_lines

_BEFORE, _AFTER = 4, 2
_BLUNT = "most of the result is open, or its error bounds are too wide to show a fault"
_WAIVERS = {
    "faint": "off in the last digits",
    "limit": "beyond a limit that the compiler documents",
    "accepted": "wrong, with the outputs within your tolerance",
}


def named(node: Node) -> str:
    op = node.operator
    return f"{op} {node.name!r}" if node.name else f"{op} (output {next(filter(None, node.outputs), '')!r})"


def surroundings(subject: Subject, node: Node) -> str:
    """A listing of the node, marked with an arrow, among its nearest ancestors and consumers."""
    readers = [each for each in subject.graph.nodes if not set(node.outputs).isdisjoint(each.reads)]
    shown = {*subject.ancestry(node)[: 1 + _BEFORE], *readers[:_AFTER]}
    nodes = [each for each in subject.graph.nodes if each in shown]
    made = {name for each in nodes for name in each.outputs}
    read = [name for each in nodes for name in each.inputs if name in subject.types and name not in made]
    graph = replace(
        subject.graph,
        # Subgraphs are left out, since they can run to thousands of lines.
        nodes=tuple(replace(each, attrs={}) if each.subgraphs else each for each in nodes),
        inputs={name: subject.types[name] for name in read if not subject.is_constant(name)},
        constants={name: subject.values[name] for name in read if subject.is_constant(name)},
    )
    *lines, _ = graph_lines(graph, subject.types, nodes.index(node))
    return "\n".join(line.removesuffix("  (input)") for line in lines)


def _by_operator(nodes: Iterable[Node]) -> str:
    return ", ".join(f"{count} {op}" for op, count in Counter(node.operator for node in nodes).most_common())


def _coverage(account: Account) -> Iterator[str]:
    subject, nodes = account.subject, working_nodes(account.subject.graph)
    for config, judged in account.judged.items():
        share = len(judged) * 1000 // max(len(nodes), 1) / 10
        yield f"{config}: judged {len(judged):,} of {counted(len(nodes), 'node')} ({share:g}%)."
    judged = set().union(*account.judged.values())
    if others := [node for node in nodes if node in subject.second_hand and node in judged]:
        yield f"Held against onnx.reference, to a thousandth: {_by_operator(others)}."
    if others := [node for node in nodes if subject.unjudged.get(node) == RANDOM and node in judged]:
        yield f"Held against their distributions: {_by_operator(others)}."
    if others := [node for node in nodes if subject.unjudged.get(node, RANDOM) != RANDOM and node in judged]:
        yield f"Held against the baseline, to a thousandth: {_by_operator(others)}."
    left = defaultdict(list)
    for node in account.unjudged:
        if node not in account.disputed:
            left[subject.unjudged.get(node, _BLUNT)].append(node)
    for reason, each in left.items():
        yield f"Not judged ({reason}): {_by_operator(each)}."


def _waived(account: Account) -> Iterator[str]:
    for waiver, cause in _WAIVERS.items():
        if nodes := [node for node, (each, _) in account.waived.items() if each == waiver]:
            count = f"{counted(len(nodes), 'node')} {'is' if len(nodes) == 1 else 'are'} {cause}"
            first = f"{named(nodes[0])}: {gist(account.waived[nodes[0]][1].message, 200)}"
            yield f"Note: {count} ({_by_operator(nodes)}). The first is {first}"


def _refusals(account: Account) -> Iterator[str]:
    for node, failure in account.refused.items():
        yield f"    {named(node)}: {gist(failure.message, 160)}"
    if account.failure and not account.refused:
        yield f"No node is refused on its own. The whole is: {gist(account.failure.message, 300)}"
    if count := len(working_nodes(account.subject.graph)) - len(account.subject.nodes):
        yield f"Not tried, for want of their operands: {counted(count, 'node')}."


def details(account: Account) -> Iterator[str]:
    failure, node = account.failure, account.culprit
    if account.status == "unsupported":
        yield from _refusals(account)
    elif not failure:
        yield from _coverage(account)
    if node:
        yield f"\n{surroundings(account.subject, node)}\n"
    if failure and account.status != "unsupported":
        stage = "" if failure.is_wrong_result else f" at the {failure.stage} stage"
        yield f"{failure.config}{stage}: {gist(failure.message, 400)}"
    if account.complaint:
        later, error = account.complaint
        yield f"The error comes later, from {named(later)}: {gist(error.message, 200)}"
    for each, mismatch in account.disputed.items():
        other = "the baseline" if each in account.subject.unjudged else "onnx.reference"
        claim = f"differs from {other}, and either may be wrong"
        claim = (
            "does not draw from its distribution" if account.subject.unjudged.get(each) == RANDOM else claim
        )
        yield f"{named(each)} {claim}: {mismatch.message}"
    yield from _waived(account)
    yield from account.notes


def headline(account: Account, outputs: str = "") -> str:
    """The verdict on the nodes, after what is known of the `outputs`."""
    nodes = len(working_nodes(account.subject.graph))
    if account.status == "failed":
        culprit = (
            f"the first wrong node is {named(account.culprit)}" if account.culprit else "no node is to blame"
        )
        return f"FAILED: {outputs}{', and ' * bool(outputs)}{culprit}."
    if account.status == "unsupported":
        what = counted(len(account.refused), "node") if account.refused else "the model"
        return f"No verdict: the compiler refuses {what}."
    rest = f" {outputs[0].upper()}{outputs[1:]}." if outputs else ""
    if account.status == "undecided":
        if account.culprit:
            return f"No verdict: {named(account.culprit)} may be wrong.{rest}"
        left = len(account.unjudged)
        return (
            f"No verdict: {left:,} of {counted(nodes, 'node')} could not be judged.{rest}"
            if left
            else "No verdict."
        )
    judged = counted(len(set().union(*account.judged.values())), "node")
    return (
        f"Passed: {outputs}. All {judged} were judged." if outputs else f"Passed: all {judged} were judged."
    )
