"""Local sentence embeddings. The extra's libraries are imported by name, so that types check without them."""

from importlib import import_module
from pathlib import Path
from typing import Any

from arios.knowledge.items import Item, clip
from arios.knowledge.store import Store, searchable_text

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_TOKENIZER_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_LONGEST_TEXT = 2000
_BATCH = 32


class ModelUnavailable(Exception):
    pass


class Embeddings:
    def __init__(self, store: Store, model: str) -> None:
        self._store = store
        self._name = model
        try:
            self._numpy = import_module("numpy")
            self._model = _load(_model_folder(model))
        except Exception as error:  # The hub client, the tokenizer and the ONNX runtime share no narrower base.
            raise ModelUnavailable(f"{model}: {clip(str(error), 160)}") from error

    def nearest(self, text: str, limit: int) -> list[tuple[int, float]]:
        """Item numbers with their cosine similarity to `text`, nearest first."""
        self._embed_new_items()
        rows = self._store.query("SELECT number, vector FROM embeddings WHERE model = ?", self._name)
        if not rows:
            return []
        vectors = self._numpy.frombuffer(b"".join(row[1] for row in rows), "<f4").reshape(len(rows), -1)
        scores = vectors @ self._embed([text])[0]
        return [(rows[index][0], float(scores[index])) for index in (-scores).argsort()[:limit]]

    def _embed_new_items(self) -> None:
        embedded = "SELECT number FROM embeddings WHERE model = ?"
        entries = self._store.entries(f"number NOT IN ({embedded})", self._name, order="length(document)")
        for start in range(0, len(entries), _BATCH):
            batch = entries[start : start + _BATCH]
            vectors = self._embed([_meaning(entry.item) for entry in batch])
            with self._store.writing():
                for entry, vector in zip(batch, vectors, strict=True):
                    # Another process may have changed the item meanwhile.
                    if self._store.get(entry.id) == entry:
                        save = "REPLACE INTO embeddings SELECT number, ?, ? FROM items WHERE id = ?"
                        self._store.query(save, self._name, vector.tobytes(), entry.id)

    def _embed(self, texts: list[str]) -> list[Any]:
        return [vector.astype("<f4") for vector in self._model.embed([clip(text, _LONGEST_TEXT) for text in texts])]


def _meaning(item: Item) -> str:
    return "\n".join(searchable_text(item)).replace("_", " ")[:_LONGEST_TEXT]


def _model_folder(model: str) -> Path:
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    if model.startswith(("/", ".", "~")):
        raise FileNotFoundError("no such folder")
    hub = import_module("huggingface_hub")
    files = (*_TOKENIZER_FILES, _WEIGHTS[0])
    # Asking the cache first keeps every use but the first off the network.
    cached = [hub.try_to_load_from_cache(model, name) for name in files]
    if all(isinstance(path, str) for path in cached):
        return Path(cached[0]).parent
    downloaded = [hub.hf_hub_download(model, name) for name in files]
    return Path(downloaded[0]).parent


def _load(folder: Path) -> Any:
    weights = next((name for name in _WEIGHTS if (folder / name).exists()), None)
    if not weights:
        raise FileNotFoundError(f"it holds neither {' nor '.join(_WEIGHTS)}")
    embedding = import_module("fastembed").TextEmbedding
    described = import_module("fastembed.common.model_description")
    name = f"arios/{weights}"
    if all(known["model"] != name for known in embedding.list_supported_models()):
        source = described.ModelSource(hf=DEFAULT_MODEL)
        embedding.add_custom_model(name, described.PoolingType.MEAN, True, source, dim=384, model_file=weights)
    return embedding(name, cache_dir=str(folder), specific_model_path=str(folder))
