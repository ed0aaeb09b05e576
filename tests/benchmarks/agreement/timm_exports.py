"""Classifiers from timm's weights, as ONNX files. Each gives both logits and probabilities, since apps ship either."""

from functools import partial

from .exports import fetch, trace


def resnet18():
    def classify(weights, image):
        from torch.nn import functional as nn

        layer = partial(_layer, weights)
        x = nn.max_pool2d(layer(image, "conv1", "bn1", 2).relu(), 3, 2, 1)
        for block in (f"layer{stage}.{place}" for stage in range(1, 5) for place in (0, 1)):
            shrinks = f"{block}.downsample.0.weight" in weights
            y = layer(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks).relu()
            skip = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
            x = (layer(y, f"{block}.conv2", f"{block}.bn2") + skip).relu()
        return nn.linear(nn.adaptive_avg_pool2d(x, 1).flatten(1), *_parameters(weights, "fc"))

    return _export("timm/resnet18.a1_in1k", classify)


def mobilenet_v3():
    def classify(weights, image):
        from torch.nn import functional as nn

        layer = partial(_layer, weights)

        def excite(x, block):
            if f"{block}.se.conv_reduce.weight" not in weights:
                return x
            y = nn.conv2d(nn.adaptive_avg_pool2d(x, 1), *_parameters(weights, f"{block}.se.conv_reduce"))
            return x * nn.hardsigmoid(nn.conv2d(y.relu(), *_parameters(weights, f"{block}.se.conv_expand")))

        x = nn.hardswish(layer(image, "conv_stem", "bn1", 2))
        x = excite(layer(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", 2).relu(), "blocks.0.0")
        x = layer(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2")
        for stage, (depth, stride) in enumerate([(2, 2), (3, 2), (2, 1), (3, 2)], 1):
            activate = nn.relu if stage == 1 else nn.hardswish
            for place in range(depth):
                block = f"blocks.{stage}.{place}"
                y = activate(layer(x, f"{block}.conv_pw", f"{block}.bn1"))
                y = activate(layer(y, f"{block}.conv_dw", f"{block}.bn2", 1 if place else stride))
                y = layer(excite(y, block), f"{block}.conv_pwl", f"{block}.bn3")
                x = x + y if place else y
        x = nn.adaptive_avg_pool2d(nn.hardswish(layer(x, "blocks.5.0.conv", "blocks.5.0.bn1")), 1)
        x = nn.hardswish(nn.conv2d(x, *_parameters(weights, "conv_head")))
        return nn.linear(x.flatten(1), *_parameters(weights, "classifier"))

    return _export("timm/mobilenetv3_small_100.lamb_in1k", classify)


def _export(repository, classify):
    def write(path, sample):
        from safetensors.torch import load_file

        weights = load_file(fetch(repository, "model.safetensors"))

        def forward(_, image):
            logits = classify(weights, image)
            return logits, logits.softmax(-1)

        trace(None, forward, path, {"image": sample[0]}, ["logits", "probabilities"])

    return write


def _layer(weights, x, convolution, norm, stride=1):
    """A convolution and its batch normalisation. A kernel with one input channel is depthwise."""
    from torch.nn import functional as nn

    kernel = weights[f"{convolution}.weight"]
    channels, depth, _, side = (int(each) for each in kernel.shape)
    x = nn.conv2d(x, kernel, None, stride, side // 2, groups=channels if depth == 1 else 1)
    statistics = (weights[f"{norm}.running_{each}"] for each in ("mean", "var"))
    return nn.batch_norm(x, *statistics, *_parameters(weights, norm))


def _parameters(weights, layer):
    return weights[f"{layer}.weight"], weights[f"{layer}.bias"]
