"""What an attempt's outputs are held against: the user's known ones, a run on the CPU, or nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from edgekit.backends import Backend
from edgekit.execution import comparison, diagnosis
from edgekit.execution.launch import Outputs
from edgekit.execution.session import Session
from edgekit.findings import Finding
from edgekit.formats.model import Graph, Node
from edgekit.judging.accuracy import summarise
from edgekit.judging.accuracy_findings import accuracy_findings
from edgekit.manifest import ManifestBackend
from edgekit.results import Accuracy


@dataclass(frozen=True)
class Verification:
    session: Session
    entry: ManifestBackend
    graph: Graph
    arguments_for: Callable[[Sequence[Node]], Sequence[str]]
    """What repeats the attempt's run for some of the model's operators."""

    def of(self, outputs: Outputs) -> tuple[Accuracy, list[Finding]]:
        session, model, graph = self.session, self.session.model, self.graph
        own_reference = model.reference in (None, self.entry.path) and not model.compared_with
        is_reference = self.entry.backend == Backend.CPU and own_reference
        expected = session.job.expected(model)
        known = comparison.against_files(outputs, graph, expected, session.rule) if expected else None
        if known and (is_reference or len(known.outputs) == len(graph.outputs)):
            accuracy = known
        elif is_reference:
            return Accuracy("unchecked", "A run on the CPU is the reference."), []
        elif isinstance(reference := session.reference, str):
            accuracy = known or Accuracy("unchecked", reference)
        else:
            accuracy = self._against_reference(outputs, reference, known)
        can_diagnose = not (expected or model.reference or diagnosis.is_wanted(session))
        return accuracy, accuracy_findings(self.entry.backend, accuracy, can_diagnose)

    def _against_reference(self, outputs: Outputs, reference: Outputs, known: Accuracy | None) -> Accuracy:
        """For the outputs that the user gave no known values for."""
        session, model, job = self.session, self.session.model, self.session.job
        label = f"{Path(model.reference).name} on the CPU" if model.reference else "the CPU's"
        if model.compared_with and not model.reference:
            standard = session.deployment.references[model.name].entry.runtime
            label = f"{job.catalog.runtime(standard).title} on the CPU"
        its_graph = job.graph(model, model.reference)
        accuracy = comparison.against_run(outputs, self.graph, reference, its_graph, session.rule, label)
        if known:
            by_name = {each.name: each for each in accuracy.outputs + known.outputs}
            return summarise(by_name.values(), f"{known.reference} or {label}")
        if accuracy.verdict != "wrong" or model.reference or not diagnosis.is_wanted(session):
            return accuracy
        wrong = next(each for each in accuracy.outputs if each.verdict == "wrong")
        right = reference.array(wrong.name, wrong.worst_sample)
        culprit = diagnosis.diagnose(session, self.entry.backend, wrong, right, self.arguments_for)
        return replace(accuracy, first_wrong_op=culprit)
