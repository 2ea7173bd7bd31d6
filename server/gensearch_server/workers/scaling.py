"""How many workers to ask a joined cluster for. Ray places them, and its autoscaler adds nodes for those that wait."""

from dataclasses import dataclass

SCAN_SECONDS = 3
IDLE_SECONDS = 600  # after which a worker is given back, so that others can use its GPU or its node can be removed
PENDING_SECONDS = 60  # after which a worker that has found no room is withdrawn, unless it is still wanted


@dataclass
class Scaling:
    """Follows a cluster from one scan to the next. `most` limits the number of workers."""

    most: int | None = None
    needs_more: bool = False  # searches were queued at the last two scans; a brief burst should not start a node
    _was_overloaded: bool = False
    _last_total: int = 0

    def workers_wanted(self, *, serving: int, free: int, total: int, is_overloaded: bool) -> int:
        """The least number of workers to have, counting those that are starting or waiting for room.

        Args:
            serving: Workers that can solve.
            free: How many more would fit in what nobody holds.
            total: How many would fit in the whole cluster.
            is_overloaded: Whether searches are queued.
        """
        has_grown = total > self._last_total
        self.needs_more = is_overloaded and self._was_overloaded
        self._last_total = total
        self._was_overloaded = is_overloaded

        wanted = 1
        if has_grown or self.needs_more:
            wanted = max(wanted, min(serving + free, total))
        if self.needs_more:
            wanted = max(wanted, 2 * serving)
        return min(wanted, self.most or wanted)
