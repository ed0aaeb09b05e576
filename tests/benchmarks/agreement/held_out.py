"""The models on which the rule is tested. One whose verdicts have been studied moves to `settle`.

None of them is a model of `settle` in another size or format, though some share an architecture with one.
"""

from functools import partial

from . import exports, pictures, sounds, texts, timm_exports
from .criteria import Classes, Decisions, Embeddings, Landmarks
from .detections import anchored
from .models import ALL, OCR, QDQ, WAKE, both_formats, mediapipe, onnx, packaged, tflite
from .pictures import IMAGENET, SIGNED, views

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

MODELS = [
    mediapipe(
        "face_detection/face_detection_full_range_sparse",
        "detection",
        partial(views, pictures.PEOPLE[:5], 192, **SIGNED),
        [anchored(192, {4: 1})] * 2,
    ),
    mediapipe(
        "pose_detection/pose_detection",
        "detection",
        partial(views, pictures.BODIES, 224, **SIGNED),
        [anchored(224, {8: 2, 16: 2, 32: 6})] * 2,
    ),
    mediapipe(
        "holistic_landmark/hand_recrop", "landmarks", partial(views, pictures.HANDS, 256), [Landmarks(256, 2)]
    ),
    onnx(
        "mobilenet_v3",
        "classification",
        timm_exports.mobilenet_v3(),
        partial(views, pictures.THINGS[:4], 224, **IMAGENET),
        [Classes(), Classes(logits=False)],
        ALL,
    ),
    onnx(
        "dinov2_small",
        "classification",
        exports.picture_encoder("facebook/dinov2-small"),
        partial(views, pictures.THINGS[:3], 70, **IMAGENET),
        [Embeddings()] * 2,
    ),
    onnx(
        "text_recognition",
        "classification",
        packaged(f"{OCR}/ch_PP-OCRv4_rec_infer.onnx"),
        lambda: pictures.printed_words(6)[::2],
        [Classes(logits=False)],
        QDQ,
    ),
    *both_formats(
        "weather",
        "audio",
        f"{WAKE}/weather_v0.1",
        partial(sounds.wake_word_windows, ["what's the weather"], 22, 100),
        [Decisions()],
        ALL,
    ),
    *both_formats(
        "hey_rhasspy",
        "audio",
        f"{WAKE}/hey_rhasspy_v0.1",
        partial(sounds.wake_word_windows, ["hey rhasspy"], 16, 100),
        [Decisions()],
        QDQ,
    ),
    tflite(
        "hey_jarvis",
        "audio",
        packaged(f"{WAKE}/hey_jarvis_v0.1.tflite"),
        partial(sounds.wake_word_windows, ["hey jarvis"], 16, 100),
        [Decisions()],
        twins="",
    ),
    onnx(
        "sentiment",
        "text",
        exports.classifier(SENTIMENT),
        partial(texts.sentences, SENTIMENT, count=3),
        [Classes()],
        "dynamic8 overflow",
    ),
]

ON_VULKAN = {
    *("face_detection_full_range_sparse/float.tflite", "face_detection_full_range_sparse/int8.tflite"),
    *("pose_detection/float.tflite", "pose_detection/int8.tflite"),
    *("hand_recrop/float.tflite", "hand_recrop/int8.tflite", "mobilenet_v3/float.onnx"),
    *(
        "weather/float.tflite",
        "weather/int8.tflite",
        "weather/float.onnx",
    ),
    *("hey_rhasspy/float.tflite", "hey_rhasspy/int8.tflite", "hey_rhasspy/float.onnx"),
}
