# The model of `edgekit demo`: BlazeFace, Google's short-range face detector.
name: mediapipe
version: 0.10.21
platform: linux-x86_64
backends: []
wheel_tag: manylinux_2_28_x86_64
sha256: 05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3
files: [mediapipe/modules/face_detection/face_detection_short_range.tflite]
license: Apache-2.0
