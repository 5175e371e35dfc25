"""The episode of Garstka and Peters, one object and one step at a time."""


def paper_episode(margins, seconds, order, time_limit, label):
    """Section 3.2, given each descriptor's SVM outputs and cost. Return the descriptors used and the reward."""
    candidates, elapsed, used = set(range(len(margins[0]))), 0.0, []
    for descriptor in order:
        used.append(descriptor)
        elapsed += seconds[descriptor]
        candidates = {candidate for candidate in candidates if margins[descriptor][candidate] >= 0}
        if elapsed > time_limit or not candidates:
            return used, 0.0
        if len(candidates) == 1:
            return used, (1 - elapsed / time_limit) * (candidates == {label})
    return used, 0.0
