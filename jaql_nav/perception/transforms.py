"""A tree of coordinate frames, as in TF, with only the latest transform of each frame."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from jaql_nav.common.geometry import Array
from jaql_nav.errors import InputError
from jaql_nav.profile import LaserConfig

_MAX_LASER_TILT = math.radians(15)
_MOUNT_TOLERANCE = 0.05  # metres or radians


class _Transform(NamedTuple):
    parent: str
    translation: Sequence[float]
    quaternion: Sequence[float]
    expiry_time: float

    def to_matrix(self) -> Array:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(self.quaternion).as_matrix(), self.translation
        return matrix


class TransformTree:
    """Frame names are compared without a leading slash, as in tf2."""

    def __init__(self) -> None:
        self._transforms: dict[str, _Transform] = {}

    def set_transform(
        self,
        parent: str,
        child: str,
        translation: Sequence[float],
        quaternion: Sequence[float],
        expiry_time: float = math.inf,
    ) -> None:
        """Store the pose of `child` in `parent`, unless it is invalid. `quaternion` is x, y, z, w."""
        if all(map(math.isfinite, translation)) and 0 < sum(part * part for part in quaternion) < math.inf:
            self._transforms[child.lstrip("/")] = _Transform(parent.lstrip("/"), translation, quaternion, expiry_time)

    def lookup_transform(self, target: str, source: str, now: float = 0.0) -> Array | None:
        """The matrix (4, 4) that maps points from `source` to `target`, or None if the frames are not connected."""
        from_target, from_source = self._find_ancestors(target, now), self._find_ancestors(source, now)
        for frame, matrix in from_source.items():
            if frame and frame in from_target:
                return np.linalg.solve(from_target[frame], matrix)
        return None

    def lookup_laser_mount(self, base_frame: str, laser_frame: str, laser: LaserConfig) -> LaserConfig | None:
        """`laser` with the pose that the tree gives it, or None if the frames are not connected."""
        matrix = self.lookup_transform(base_frame, laser_frame)
        if matrix is None:
            return None
        if abs(matrix[2, 2]) < math.cos(_MAX_LASER_TILT):
            tilt = math.degrees(math.acos(abs(matrix[2, 2])))
            raise InputError(f"TF has the laser '{laser_frame}' tilted by {tilt:.0f} degrees, and it must be level")
        x, y, yaw = float(matrix[0, 3]), float(matrix[1, 3]), math.atan2(matrix[1, 0], matrix[0, 0])
        return replace(laser, x=x, y=y, yaw=yaw, upside_down=bool(matrix[2, 2] < 0))

    def _find_ancestors(self, frame: str, now: float) -> dict[str, Array]:
        """The matrices from `frame` to itself and to each ancestor, nearest first."""
        frame = frame.lstrip("/")
        matrices = {frame: np.eye(4)}
        while transform := self._transforms.get(frame):
            if transform.parent in matrices or now > transform.expiry_time:
                break
            matrices[transform.parent] = transform.to_matrix() @ matrices[frame]
            frame = transform.parent
        return matrices


def is_same_mount(first: LaserConfig, second: LaserConfig) -> bool:
    distance = math.hypot(first.x - second.x, first.y - second.y)
    angle = abs(math.remainder(first.yaw - second.yaw, math.tau))
    return max(distance, angle) < _MOUNT_TOLERANCE and first.upside_down == second.upside_down


def describe_mount(laser: LaserConfig) -> str:
    return f"x {laser.x:.3f}, y {laser.y:.3f}, yaw {laser.yaw:.3f}" + ", upside down" * laser.upside_down
