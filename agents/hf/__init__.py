"""Local transformers models. Everything here needs the `llm` extra."""

from tomori_env.errors import import_extra

for _module in ("torch", "transformers", "trl"):
    import_extra(_module, "llm")
