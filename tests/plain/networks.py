"""The networks as one would first write them. Each takes its fast twin's arguments and state dict."""

from itertools import pairwise

import torch
from torch import nn

from regrow.networks.base import Encoding, Network


def dense_layers(*widths):
    return nn.ModuleList([nn.Linear(*pair) for pair in pairwise(widths)])


def run(layers, x):
    for layer in layers:
        x = torch.relu(layer(x))
    return x


def beside(features, context):
    return torch.cat([features, context[:, None].expand(-1, features.shape[1], -1)], dim=2)


class PlainTransformNet(nn.Module):
    def __init__(self, size, widths):
        super().__init__()
        self.layers = dense_layers(size, *widths)
        self.matrix = nn.Linear(widths[-1], size * size)
        nn.init.zeros_(self.matrix.weight)
        self.matrix.bias.data = torch.eye(size).flatten()

    def forward(self, x):
        pooled = run(self.layers[:-1], x).max(dim=1).values
        return x @ self.matrix(run(self.layers[-1:], pooled)).view(len(x), x.shape[2], x.shape[2])


class PlainPointNet(Network):
    def __init__(self, shapes, local_widths, point_widths, scene_width, global_widths=(), transform_widths=()):
        super().__init__()
        count, inputs = shapes["points"]
        local = local_widths[-1]
        self.scene_width, self.candidate_width = scene_width, point_widths[-1]
        self.input_transform, self.feature_transform = (
            PlainTransformNet(size, transform_widths) if transform_widths else nn.Identity() for size in (inputs, local)
        )
        self.local_layers = dense_layers(inputs, *local_widths)
        self.global_layers = dense_layers(local, *global_widths)
        if global_widths:
            self.point_layers = dense_layers(local + global_widths[-1], *point_widths)
            self.score_layer = nn.Linear(point_widths[-1], 1)
            self.scene_layer = nn.Linear(count, scene_width)
        else:
            self.point_layers = dense_layers(local + scene_width, *point_widths)
            self.scene_layer = nn.Linear(2 * local, scene_width)

    def forward(self, observations, candidates=True):
        local = self.feature_transform(run(self.local_layers, self.input_transform(observations["points"])))
        if self.global_layers:
            context = run(self.global_layers, local).max(dim=1).values
            features = run(self.point_layers, beside(local, context))
            scene = run([self.scene_layer], run([self.score_layer], features).flatten(1))
            return Encoding(scene, features if candidates else None)
        scene = run([self.scene_layer], torch.cat([local.max(dim=1).values, local.mean(dim=1)], dim=1))
        return Encoding(scene, run(self.point_layers, beside(local, scene)) if candidates else None)
