/* The loops of a replan, which NumPy would spend on call overhead. The Python module of the same
 * name documents each function. Arrays are contiguous, with one element for each frame. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { JOINTS = 29, LEG_JOINTS = 6, SOLE_POINTS = 4 };
enum { X, Y, YAW, HEIGHT, ROLL, PITCH, PRINT_SIZE };

typedef double Transform[4][4];
typedef double Footprint[PRINT_SIZE];
typedef double Point[3];

typedef struct {
  Point position;
  double quaternion[4]; /* wxyz */
} Root;

typedef struct {
  Root root;
  double joints[JOINTS];
} Pose;

/* A row of `JOINT_TABLE` in kinematics.py. */
typedef struct {
  Transform placement;
  int64_t parent, axis;
  double lower, upper;
} Joint;

/* Unlike fmin and fmax, these pass on a NaN in `value`, so that a later check still finds it. */
static inline double at_least(double value, double least) { return value < least ? least : value; }
static inline double at_most(double value, double most) { return value > most ? most : value; }
static inline double clip(double value, double least, double most) {
  return at_most(at_least(value, least), most);
}

/* kinematics.c, for one frame. */
void pelvis_transform(const Root *root, Transform pelvis);
void link_transforms(const Joint *tree, const Pose *pose, Transform links[JOINTS + 1]);
void leg_transforms(const Joint *leg, Transform pelvis, const double *angles, Transform *links);
void solve_leg(const Joint *leg, Transform pelvis, Transform foot, int iterations, double *angles);

/* footprints.c */
void to_footprints(int frames, Point *sole, Transform (*feet)[2], Footprint (*prints)[2]);
void to_transforms(int frames, Point *sole, Footprint (*prints)[2], Transform (*feet)[2]);

/* footing.c, for one foot. */
void freedom(int frames, const bool *fixed, int ramp, double *shares);
void progress(int frames, Footprint *foot, double *travelled);
bool lock_foot(int frames, Footprint *foot, bool (*contacts)[2], const bool *fixed,
               double clearance);
