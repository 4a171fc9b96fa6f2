"""The cheapest route past circular threats, ignoring turn radius. Only evaluation uses it.

A shortest-path search on a lattice finds which side of each threat to pass. The route is then refined
as a polyline by quasi-Newton descent. It shares no code with the observers or the sim.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from redair.sim.kernel import Floats, Ints, kernel

_SIDE = 49
_LEGS = 40
_SAMPLES = 4


@dataclass(frozen=True)
class Optimum:
    time_s: float
    exposure: float
    points_km: Floats


def optimal_route(
    start_km: Floats, goal_km: Floats, reach_km: float, threats_km: Floats, speed_kmps: float, theta: float
) -> Optimum:
    """`threats_km` is (n, 3): east, north and radius."""
    weight = (1 - theta) / (0.5 * theta)
    path = _search(start_km, goal_km, threats_km, weight)

    def polyline(free: Floats) -> Floats:
        end = goal_km + reach_km * np.array([math.sin(free[-1]), math.cos(free[-1])])
        return np.vstack([start_km, knots[1:-1] + free[:-1, None] * normals, end])

    def cost(free: Floats) -> tuple[float, Floats]:
        length, exposure, slopes = _measure(polyline(free), threats_km, weight)
        round_goal = reach_km * (slopes[-1, 0] * math.cos(free[-1]) - slopes[-1, 1] * math.sin(free[-1]))
        return length + weight * exposure, np.append((slopes[1:-1] * normals).sum(axis=1), round_goal)

    for _ in range(2):  # Knots slide sideways only, so the second pass spaces them evenly again.
        along = np.append(0, np.cumsum(np.hypot(*np.diff(path, axis=0).T)))
        knots = np.stack([np.interp(np.linspace(0, along[-1], _LEGS + 1), along, axis) for axis in path.T], 1)
        tangents = knots[2:] - knots[:-2]
        normals = tangents[:, ::-1] * [1, -1] / np.hypot(*tangents.T)[:, None]
        guess = np.append(np.zeros(_LEGS - 1), math.atan2(*(knots[-3] - goal_km)))
        path = polyline(minimize(cost, guess, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x)
    length, exposure, _ = _measure(path, threats_km, weight)
    return Optimum(length / speed_kmps, exposure / speed_kmps, path)


@cache
def _edges() -> tuple[Ints, Ints]:
    """Lattice moves in 32 directions, which overstate a length by 1.3% at most."""
    moves = [(a, b) for a in range(4) for b in range(-3, 4) if math.gcd(a, b) == 1 and (a, b) > (0, 0)]
    i, j = np.divmod(np.arange(_SIDE**2), _SIDE)
    inside = [np.flatnonzero((i + a < _SIDE) & (j + b >= 0) & (j + b < _SIDE)) for a, b in moves]
    heads = [tails + a * _SIDE + b for tails, (a, b) in zip(inside, moves, strict=True)]
    return np.concatenate(inside), np.concatenate(heads)


def _search(start_km: Floats, goal_km: Floats, threats_km: Floats, weight: float) -> Floats:
    centres, radii = threats_km[:, :2], threats_km[:, 2:]
    extent = np.vstack([start_km, goal_km, centres - radii, centres + radii])
    middle, half = (extent.max(axis=0) + extent.min(axis=0)) / 2, np.ptp(extent, axis=0).max() / 2 + 1
    steps = np.linspace(-half, half, _SIDE)
    nodes = middle + np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1).reshape(-1, 2)
    first, last = (int(np.hypot(*(nodes - point).T).argmin()) for point in (start_km, goal_km))
    nodes[first], nodes[last] = start_km, goal_km
    tails, heads = _edges()
    graph = csr_array((_edge_costs(nodes, tails, heads, threats_km, weight), (tails, heads)), (len(nodes),) * 2)
    toward_goal = dijkstra(graph, directed=False, indices=last, return_predecessors=True)[1]
    visited = [first]
    while visited[-1] != last:
        visited.append(toward_goal[visited[-1]])
    return np.vstack([start_km, nodes[visited[1:-1]], goal_km])


@kernel
def _density(east: float, north: float, threats: Floats) -> tuple[float, float, float]:
    """Exposure a second at a point, and its gradient."""
    value = by_east = by_north = 0.0
    for index in range(len(threats)):
        out_east, out_north = east - threats[index, 0], north - threats[index, 1]
        apart = math.sqrt(out_east**2 + out_north**2) + 1e-12
        depth = max(threats[index, 2] - apart, 0.0)
        value += depth**2 / 100
        by_east, by_north = by_east - depth / 50 * out_east / apart, by_north - depth / 50 * out_north / apart
    return value, by_east, by_north


@kernel
def _edge_costs(nodes: Floats, tails: Ints, heads: Ints, threats: Floats, weight: float) -> Floats:
    costs = np.empty(len(tails))
    for edge in range(len(tails)):
        east, north = nodes[tails[edge], 0], nodes[tails[edge], 1]
        run_east, run_north = nodes[heads[edge], 0] - east, nodes[heads[edge], 1] - north
        density = 0.0
        for share in (1 / 6, 1 / 2, 5 / 6):
            density += _density(east + share * run_east, north + share * run_north, threats)[0] / 3
        costs[edge] = math.sqrt(run_east**2 + run_north**2) * (1 + weight * density)
    return costs


@kernel
def _measure(points: Floats, threats: Floats, weight: float) -> tuple[float, float, Floats]:
    """Length, exposure times speed, and the gradient of length + weight · that at each point."""
    length = exposure = 0.0
    slopes = np.zeros(points.shape)
    for leg in range(len(points) - 1):
        run = points[leg + 1, 0] - points[leg, 0], points[leg + 1, 1] - points[leg, 1]
        span, density = math.sqrt(run[0] ** 2 + run[1] ** 2) + 1e-12, 0.0
        for sample in range(_SAMPLES):
            share = (sample + 0.5) / _SAMPLES
            here = _density(points[leg, 0] + share * run[0], points[leg, 1] + share * run[1], threats)
            density += here[0] / _SAMPLES
            for axis in range(2):
                slopes[leg, axis] += weight * span * (1 - share) * here[1 + axis] / _SAMPLES
                slopes[leg + 1, axis] += weight * span * share * here[1 + axis] / _SAMPLES
        for axis in range(2):
            slopes[leg, axis] -= (1 + weight * density) * run[axis] / span
            slopes[leg + 1, axis] += (1 + weight * density) * run[axis] / span
        length, exposure = length + span, exposure + span * density
    return length, exposure, slopes
