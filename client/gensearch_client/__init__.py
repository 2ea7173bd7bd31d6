from gensearch_client.client import Client, ModelInfo

__all__ = ["Client", "ModelInfo"]
