"""The settings of a model that Retinue runs on this machine."""

from pydantic import Field

from retinue.config.sections import Section

DEFAULT_LOCAL_MODEL = "unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M"


class LocalModelSettings(Section):
    model: str = Field(default=DEFAULT_LOCAL_MODEL, min_length=1)
    """A GGUF file's path, or a Hugging Face name: `owner/repo`, `owner/repo:QUANT` or `owner/repo/file.gguf`."""
    context_size: int = Field(default=8192, ge=256, le=2**24)
    """Tokens for the conversation and the reply together. Memory grows with it."""
    threads: int | None = Field(default=None, ge=1, le=512)
    """CPU threads. Unset, llama.cpp chooses."""
    gpu_layers: int | None = Field(default=None, ge=0, le=10_000)
    """How many layers go on the GPU. Unset, as many as fit. For CUDA, ROCm or Vulkan, install that build of
    xllamacpp."""
    chat_template_file: str | None = None
    """A Jinja template, for a model whose own drops tools."""
