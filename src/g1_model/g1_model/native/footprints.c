/* Between the ankle roll links' transforms and footprints. */
#include <math.h>
#include <string.h>

#include "native.h"

enum { HEEL = 0, TOE = 2 }; /* Among the sole points. */

/* From the ankle to the footprint's x, y and height. It reads only rotations. */
static void from_ankle(Point *sole, Transform foot, Footprint print, Point offset) {
  const double pivot = sole[print[PITCH] > 0 ? TOE : HEEL][0], depth = sole[HEEL][2];
  offset[0] = (foot[0][0] - cos(print[YAW])) * pivot + foot[0][2] * depth;
  offset[1] = (foot[1][0] - sin(print[YAW])) * pivot + foot[1][2] * depth;
  offset[2] = INFINITY;
  for (Point *point = sole; point < sole + SOLE_POINTS; point++) {
    const double z = foot[2][0] * (*point)[0] + foot[2][1] * (*point)[1] + foot[2][2] * (*point)[2];
    offset[2] = at_most(z, offset[2]);
  }
}

void to_footprints(int frames, Point *sole, Transform (*feet)[2], Footprint (*prints)[2]) {
  for (int t = 0; t < frames; t++)
    for (int side = 0; side < 2; side++) {
      double (*foot)[4] = feet[t][side], *print = prints[t][side];
      print[YAW] = atan2(-foot[0][1], foot[1][1]);
      if (t) print[YAW] -= 2 * M_PI * rint((print[YAW] - prints[t - 1][side][YAW]) / (2 * M_PI));
      print[ROLL] = asin(clip(foot[2][1], -1, 1));
      print[PITCH] = atan2(-foot[2][0], foot[2][2]);
      Point offset;
      from_ankle(sole, foot, print, offset);
      print[X] = foot[0][3] + offset[0];
      print[Y] = foot[1][3] + offset[1];
      print[HEIGHT] = foot[2][3] + offset[2];
    }
}

void to_transforms(int frames, Point *sole, Footprint (*prints)[2], Transform (*feet)[2]) {
  for (int t = 0; t < frames; t++)
    for (int side = 0; side < 2; side++) {
      double *print = prints[t][side];
      const double sy = sin(print[YAW]), sr = sin(print[ROLL]), sp = sin(print[PITCH]);
      const double cy = cos(print[YAW]), cr = cos(print[ROLL]), cp = cos(print[PITCH]);
      Transform foot = {
          /* Rz Rx Ry */
          {cy * cp - sy * sr * sp, -sy * cr, cy * sp + sy * sr * cp, print[X]},
          {sy * cp + cy * sr * sp, cy * cr, sy * sp - cy * sr * cp, print[Y]},
          {-cr * sp, sr, cr * cp, print[HEIGHT]},
          {0, 0, 0, 1},
      };
      Point offset;
      from_ankle(sole, foot, print, offset);
      for (int row = 0; row < 3; row++) foot[row][3] -= offset[row];
      memcpy(feet[t][side], foot, sizeof foot);
    }
}
