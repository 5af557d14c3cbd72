"""IsaacLab's order of the joints, which goes through the tree breadth first."""

import numpy as np

_ORDER = [0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 22, 4, 10, 16, 23, 5, 11, 17, 24]
_ORDER += [18, 25, 19, 26, 20, 27, 21, 28]
# [29] indices that take joints from Unitree's order to IsaacLab's, and back.
TO_ISAACLAB, FROM_ISAACLAB = np.array(_ORDER), np.argsort(_ORDER)
