"""Whole floors, and clouds with many points to a voxel."""

import numpy as np
import pytest

import regrow
from regrow.cloud import Cloud, Scene
from regrow.evaluation.metrics import overlap_metrics
from regrow.preprocessing.regions import merger
from regrow.preprocessing.regions.features.graph import region_graph
from regrow.preprocessing.regions.merging import predict
from regrow.segmentation import tiles as module
from regrow.segmentation.agent import Agent
from shapes import furnished_room


def floor_of(columns, rows):
    rooms = [furnished_room(seed, density=400) for seed in range(columns * rows)]
    xyz = [
        room.cloud.xyz + np.array([5.15 * (at % columns), 4.15 * (at // columns), 0]) for at, room in enumerate(rooms)
    ]
    instance = np.concatenate([room.instance + 9 * at for at, room in enumerate(rooms)])
    return Scene("floor", Cloud(np.vstack(xyz)), instance, instance % 9 < 6)


@pytest.mark.slow
def test_a_floor_has_no_seams_through_objects(monkeypatch):
    monkeypatch.setattr(module, "ROOM_NODES", 12)  # so that many borders cross these plain rooms
    floor = floor_of(4, 3)
    result = regrow.segment(floor.cloud.xyz)
    assert overlap_metrics(floor, result.labels)["object_pq"] > 0.85 and (result.labels >= 0).mean() > 0.99
    for true in np.unique(floor.instance[~floor.structure]):
        labels = result.labels[floor.instance == true]
        assert (labels == np.median(labels)).mean() > 0.85
    assert len(result.seeds) == result.segments
    for segment, seed in enumerate(result.seeds):
        own = floor.cloud.xyz[result.labels == segment]
        assert (own.min(axis=0) - 0.03 < seed).all() and (seed < own.max(axis=0) + 0.03).all()


def test_tiles_share_out_the_nodes_and_keep_their_edges(monkeypatch):
    monkeypatch.setattr(module, "ROOM_NODES", 12)
    graph = Agent.load().task.preprocessing(floor_of(2, 2).cloud).graph

    def edges(graph, nodes):
        source = np.repeat(nodes, np.diff(graph.edge_start))
        return list(zip(source, nodes[graph.neighbours], graph.gaps, graph.angles, strict=True))

    parts, every = list(module.tiles(graph)), np.arange(len(graph.xyz))
    assert len(parts) > 2 and np.array_equal(np.sort(np.concatenate([nodes for nodes, _ in parts])), every)
    for nodes, part in parts:
        assert np.array_equal(np.isin(graph.ancestors[:, -1], graph.ancestors[nodes, -1]), np.isin(every, nodes))
        assert edges(part, nodes) == [edge for edge in edges(graph, every) if edge[0] in nodes and edge[1] in nodes]


def test_borders_are_finer_than_voxels():
    """Given the best label for each node, deciding its points singly leaves fewer of them wrong."""
    scene = furnished_room(density=5000)
    nodes = Agent.load().task.preprocessing(Cloud(scene.cloud.xyz))
    counts = np.zeros((len(nodes.graph.xyz), 9), int)
    np.add.at(counts, (nodes.of_point, scene.instance), 1)
    best = counts.argmax(axis=1)
    assert (nodes.point_labels(best) != scene.instance).sum() < (best[nodes.of_point] != scene.instance).sum()


def test_the_merger_gives_the_same_in_blocks(monkeypatch):
    preprocessing = Agent.load().task.preprocessing
    patches = preprocessing(furnished_room().cloud).partition.patches
    graph = region_graph(
        patches.regions, patches, np.arange(len(patches.regions.sums)), preprocessing.merger.features, True
    )
    whole = predict(preprocessing.merger, graph)
    monkeypatch.setattr(merger, "BLOCK", len(whole.same) // 7)
    for ours, theirs in zip(predict(preprocessing.merger, graph), whole, strict=True):
        assert np.allclose(ours, theirs, atol=1e-5)


def test_each_storey_has_its_own_floor_and_ceiling():
    rooms = [furnished_room(seed, density=400) for seed in range(3)]
    xyz = np.vstack([room.cloud.xyz + np.array([0, 0, 2.8 * at]) for at, room in enumerate(rooms)])
    instance = np.concatenate([room.instance + 9 * at for at, room in enumerate(rooms)])
    result = regrow.segment(xyz)
    kinds = [result.kinds[int(np.median(result.labels[instance == true]))] for true in range(27)]
    assert kinds == ["floor", "ceiling", *["wall"] * 4, *["object"] * 3] * 3
    assert overlap_metrics(Scene("", Cloud(xyz), instance, instance % 9 < 6), result.labels)["object_pq"] > 0.85


def test_two_storeys_without_ceilings_have_two_floors():
    room = furnished_room(density=400)
    xyz, instance = room.cloud.xyz[room.instance != 1], room.instance[room.instance != 1]
    result = regrow.segment(np.vstack([xyz, xyz + np.array([0, 0, 2.8])]))
    assert [result.kinds[int(np.median(own[instance == 0]))] for own in np.split(result.labels, 2)] == ["floor"] * 2
