"""Simulated scans by ray casting. Each ray is tested only against the obstacles whose angular sector contains it."""

import math

import numpy as np

from jaql_nav.common.geometry import Array, Pose, to_local, to_world
from jaql_nav.perception.scan import Scan
from jaql_nav.profile import LaserConfig
from jaql_nav.sim.hardware import Lidar


def simulate_scan(
    pose: Pose, discs: Array, walls: Array, mount: LaserConfig, lidar: Lidar, rng: np.random.Generator
) -> Scan:
    """The scan that the driver would publish for a robot at `pose`.

    `discs` (n, 3) are x, y and radius, and `walls` (m, 4) are x1, y1, x2 and y2, in the frame of `pose`.
    """
    beam_count = lidar.beams + int(rng.integers(lidar.extra_beams + 1))
    angle_increment = lidar.view / (beam_count if abs(lidar.view) == math.tau else beam_count - 1)
    x, y = to_world(pose, (mount.x, mount.y))
    angles = (lidar.first + angle_increment * np.arange(beam_count)) * (-1 if mount.upside_down else 1)
    ranges = cast_rays((x, y, pose[2] + mount.yaw), angles, discs, walls) + rng.normal(0, lidar.noise, beam_count)
    is_missing = (ranges < mount.min_range) | (ranges > lidar.reach) | (rng.random(beam_count) < lidar.drop_out)
    ranges[is_missing] = lidar.missing
    return Scan(ranges, lidar.first, angle_increment, *(lidar.limits or (mount.min_range, lidar.reach)))


def cast_rays(pose: Pose, angles: Array, discs: Array, walls: Array) -> Array:
    """The distance in metres to the nearest obstacle, or inf, at each of `angles` (k,) from the heading of `pose`."""
    ranges = np.full(len(angles), np.inf)
    inverse_rotations = np.exp(-1j * angles)  # each rotates its ray onto the real axis

    centres, radii = to_local(pose, discs[:, :2]) @ (1, 1j), discs[:, 2]
    half_widths = np.arcsin(radii / np.maximum(np.abs(centres), radii))
    disc_indices, ray_indices = _find_rays_in_sectors(angles, np.angle(centres) - half_widths, 2 * half_widths)
    centres = centres[disc_indices] * inverse_rotations[ray_indices]
    half_chords = np.sqrt(np.maximum(radii[disc_indices] ** 2 - centres.imag**2, 0))
    np.minimum.at(ranges, ray_indices, centres.real - half_chords)

    if len(walls):
        starts, ends = (to_local(pose, walls.reshape(-1, 2, 2)) @ (1, 1j)).T
        signed_widths = np.angle(ends * starts.conj())
        start_angles = np.angle(np.where(signed_widths > 0, starts, ends))
        wall_indices, ray_indices = _find_rays_in_sectors(angles, start_angles, np.abs(signed_widths))
        rotations = inverse_rotations[ray_indices]
        starts, ends = starts[wall_indices] * rotations, ends[wall_indices] * rotations
        dy = (ends - starts).imag
        np.minimum.at(ranges, ray_indices, (starts.conj() * ends).imag / np.where(dy == 0, np.inf, dy))
    return ranges


def _find_rays_in_sectors(angles: Array, start_angles: Array, widths: Array) -> tuple[Array, Array]:
    """The sector indices and ray indices of every pair in which the sector contains the ray."""
    wrapped = angles % math.tau
    order = np.argsort(wrapped)
    two_revolutions = np.concatenate([wrapped[order], wrapped[order] + math.tau])
    low, high = np.searchsorted(two_revolutions, [start_angles % math.tau, start_angles % math.tau + widths])
    ray_counts = high - low
    sector_indices = np.repeat(np.arange(len(ray_counts)), ray_counts)
    sorted_indices = np.arange(len(sector_indices)) - (ray_counts.cumsum() - high)[sector_indices]
    return sector_indices, order[sorted_indices % len(angles)]
