"""The only package that touches Ray: it starts one on loopback or joins one, and places workers on it.

`connecting.py` gives a `Cluster`, which is defined in `placement.py`. Read `confinement.py` before you change how Ray
starts: by default, Ray contacts hosts that are not ours.
"""

from gensearch_server.cluster.connecting import embedded_cluster, joined_cluster
from gensearch_server.cluster.nodes import LoopbackNodes
from gensearch_server.cluster.placement import Cluster, Resources, WorkerSize

__all__ = ["Cluster", "LoopbackNodes", "Resources", "WorkerSize", "embedded_cluster", "joined_cluster"]
