"""Upadhyay, "A Quantum Convolutional Neural Network for Image Classification".

The protocol follows the author's code (github.com/milind-u/image-qcnn).
"""
