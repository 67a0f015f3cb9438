"""A child process that has PyTorch loaded, and takes the requests of `hosted/requests.py`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from backends.host import environments
from backends.host.session import Session
from backends.host.targets import Target, for_programs
from corpus.errors import UserError
from corpus.failure import Failure
from corpus.files import write_file, writing
from corpus.graph import Array

_HERE = Path(__file__).parent
START_LIMIT = 600.0
# The caches of compiled graphs cost time, and would answer a second try of one program from the first.
_ENVIRONMENT = {"TORCHINDUCTOR_FX_GRAPH_CACHE": "0", "TORCHINDUCTOR_AUTOGRAD_CACHE": "0"}


class Reply(NamedTuple):
    """`failure` is set if the request raised an error, or the process died or took too long."""

    result: dict[str, Any]
    arrays: Sequence[Array] = ()
    failure: Failure | None = None
    log: str = ""


class ProgramSession(Session):
    """`warm_up` runs once in the child, before that is forked. It returns its failure, if any."""

    def __init__(
        self,
        target: Target,
        timeout: float,
        stop: Callable[[], bool] = lambda: False,
        warm_up: Callable[[], Failure | None] = lambda: None,
    ) -> None:
        target = for_programs(target)
        backend = replace(target.backend, runner=_HERE / "__init__.py")
        super().__init__(
            replace(target, backend=backend, environment={**_ENVIRONMENT, **target.environment}),
            timeout,
            stop,
        )
        self._warm_up = warm_up

    def _try_out(self, warm_up: bool) -> tuple[Failure | None, str]:
        reply = self.ask("version", START_LIMIT)
        self.versions = {**self.versions, **reply.result}
        return reply.failure or (self._warm_up() if warm_up else None), self.target.remedy

    def ask(
        self, name: str, limit: float | None = None, arrays: Sequence[Array] = (), **arguments: Any
    ) -> Reply:
        self.start()
        header = {"do": "call", "name": f"hosted.requests.{name}", "arguments": arguments}
        replies, failure = self._exchange(header, arrays, limit=limit or self.timeout)
        if not replies:
            return Reply({}, (), failure)
        result = replies[0][0]["result"]
        return Reply(result, replies[0][1], log=self.log() if "failure" in result else "")

    @cached_property
    def catalog(self) -> Path:
        """The file with this release's operators. It is made on first use, which takes about 20 seconds."""
        self.start()
        code = sha256((_HERE / "hosted" / "catalog.py").read_bytes()).hexdigest()[:8]
        path = environments.cache_folder() / "operators" / f"torch-{self.versions['torch']}-{code}.json"
        with writing(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    write_file(path, json.dumps(self._read_database()).encode())
        return path

    def _read_database(self) -> Any:
        reply = self.ask("catalog", START_LIMIT)
        self.renew()  # since the import has changed PyTorch's settings
        if reply.failure:
            raise UserError(f"cannot read PyTorch's database of operators: {reply.failure.message[:300]}")
        return reply.result["catalog"]
