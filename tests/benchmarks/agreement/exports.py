"""Models from Hugging Face, as ONNX files. Each function returns one that writes the file, given a sample."""

import shutil

from .texts import HUB

_TEXT = ["input_ids", "attention_mask", "token_type_ids"]


def download(repository, file):
    def write(path, sample):
        shutil.copy(_fetch(repository, file), path)

    return write


def encoder(repository, kind="AutoModel"):
    return _export(repository, kind, _TEXT, ["last_hidden_state"], lambda model, **given: model(**given)[0])


def classifier(repository):
    """A reranker's scores for its passages come out as one row, as a classifier's do."""
    kind = "AutoModelForSequenceClassification"
    return _export(
        repository, kind, _TEXT, ["logits"], lambda model, **given: model(**given)[0].reshape(1, -1)
    )


def answerer(repository):
    """Padding cannot be an answer, so its logits are masked."""

    def forward(model, **given):
        start, end = model(**given)[:2]
        padding = given["attention_mask"] == 0
        return start.masked_fill(padding, -1e9), end.masked_fill(padding, float("-inf"))

    return _export(
        repository, "AutoModelForQuestionAnswering", _TEXT, ["start_logits", "end_logits"], forward
    )


def whisper():
    """Whisper's encoder on three seconds, and the step of its decoder that names the language."""

    def forward(model, features):
        import torch

        hearing, settings = model.model.encoder, model.generation_config
        states = hearing.conv2(torch.nn.functional.gelu(hearing.conv1(features)))
        states = torch.nn.functional.gelu(states).transpose(1, 2) + hearing.embed_positions.weight[:150]
        for layer in hearing.layers:
            states = layer(states, None, None)[0]
        states = hearing.layer_norm(states)
        start = torch.tensor([[settings.decoder_start_token_id]])
        last = model.model.decoder(
            start, torch.zeros(1, 1, 1, 1), encoder_hidden_states=states, use_cache=False
        )[0][:, 0]
        mask = torch.full((1, model.config.vocab_size), -1e9)
        mask[0, list(settings.lang_to_id.values())] = 0
        return states, model.proj_out(last) + mask

    kind = "WhisperForConditionalGeneration"
    return _export("openai/whisper-tiny", kind, ["features"], ["states", "language_logits"], forward)


def resnet18():
    """It gives both logits and probabilities, since apps ship either."""

    def write(path, sample):
        from safetensors.torch import load_file
        from torch.nn import functional as nn

        weights = load_file(_fetch("timm/resnet18.a1_in1k", "model.safetensors"))

        def layer(x, convolution, norm, stride=1):
            kernel = weights[f"{convolution}.weight"]
            statistics = (
                weights[f"{norm}.{each}"] for each in ("running_mean", "running_var", "weight", "bias")
            )
            return nn.batch_norm(nn.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *statistics)

        def forward(_, image):
            x = nn.max_pool2d(layer(image, "conv1", "bn1", 2).relu(), 3, 2, 1)
            for block in (f"layer{stage}.{place}" for stage in range(1, 5) for place in (0, 1)):
                shrinks = f"{block}.downsample.0.weight" in weights
                y = layer(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks).relu()
                skip = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
                x = (layer(y, f"{block}.conv2", f"{block}.bn2") + skip).relu()
            logits = nn.linear(
                nn.adaptive_avg_pool2d(x, 1).flatten(1), weights["fc.weight"], weights["fc.bias"]
            )
            return logits, logits.softmax(-1)

        _trace(None, forward, path, {"image": sample[0]}, ["logits", "probabilities"])

    return write


def _export(repository, kind, inputs, outputs, forward):
    def write(path, sample):
        import transformers

        model = getattr(transformers, kind).from_pretrained(
            repository, cache_dir=HUB, attn_implementation="eager"
        )
        _trace(model, forward, path, dict(zip(inputs, sample, strict=False)), outputs)

    return write


def _trace(model, forward, path, inputs, outputs):
    import torch

    class Traced(torch.nn.Module):
        def forward(self, *arrays):
            return forward(self.model, **dict(zip(inputs, arrays, strict=True)))

    traced = Traced()
    traced.model = model
    arrays = tuple(torch.tensor(each) for each in inputs.values())
    names = {"input_names": list(inputs), "output_names": outputs}
    torch.onnx.export(traced.eval(), arrays, path, opset_version=17, dynamo=False, **names)


def _fetch(repository, file):
    from huggingface_hub import hf_hub_download

    return hf_hub_download(repository, file, cache_dir=HUB)
