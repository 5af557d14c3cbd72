/* Holds one foot's stances in place, and carries the change through its swings. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "native.h"

/* rad that a locked foot may differ from the motion's; beyond it, it pivots. */
static const double MAX_TWIST = 0.6;
enum { RAMP = 3 }; /* Frames from a fixed one until a foot is free. */

/* What is worked out for one frame. */
typedef struct {
  Footprint change;
  double along; /* What changes are interpolated over. */
  bool planted, given;
} Frame;

void freedom(int frames, const bool *fixed, int ramp, double *shares) {
  for (int t = 0, since = ramp; t < frames; t++) {
    since = fixed[t] ? 0 : since + 1;
    shares[t] = at_most(since, ramp) / ramp;
  }
  for (int t = frames - 1, until = ramp; t >= 0; t--) {
    until = fixed[t] ? 0 : until + 1;
    shares[t] = at_most(shares[t], (double)until / ramp);
  }
}

void progress(int frames, Footprint *foot, double *travelled) {
  if (frames) travelled[0] = 0;
  for (int t = 1; t < frames; t++) {
    const double *now = foot[t], *before = foot[t - 1];
    const double x = now[X] - before[X], y = now[Y] - before[Y];
    const double turn = 0.1 * (now[YAW] - before[YAW]);
    travelled[t] = travelled[t - 1] + sqrt(x * x + y * y + turn * turn) + 1e-4;
  }
}

/* Interpolates a column of the changes between the given frames, and holds it beyond them. With
 * none, it is zero. */
static void interpolate(Frame *start, Frame *stop, int column) {
  Frame *before = NULL, *gap = start;
  for (Frame *next = start; next < stop; next++) {
    if (!next->given) continue;
    for (; gap < next; gap++) {
      const double share = before ? (next->along - gap->along) / (next->along - before->along) : 0;
      const double from = (before ? before : next)->change[column];
      gap->change[column] = next->change[column] + share * (from - next->change[column]);
    }
    before = gap++;
  }
  for (; gap < stop; gap++) gap->change[column] = before ? before->change[column] : 0;
}

/* The end of the stance or swing that `start` is in. */
static int phase_end(int frames, const Frame *work, int start) {
  int stop = start;
  while (stop < frames && work[stop].planted == work[start].planted) stop++;
  return stop;
}

/* Sets the changes that keep a stance on its fixed frames or, with none, at its mean. */
static void hold_stance(int frames, Footprint *foot, const bool *fixed, Frame *work) {
  const bool pinned = memchr(fixed, true, frames);
  for (int column = X; column <= YAW; column++) {
    double mean = 0;
    for (int t = 0; t < frames; t++) {
      work[t].change[column] = foot[t][column], work[t].along = t, work[t].given = fixed[t];
      mean += foot[t][column] / frames;
    }
    interpolate(work, work + frames, column);
    for (int t = 0; t < frames; t++)
      work[t].change[column] = (pinned ? work[t].change[column] : mean) - foot[t][column];
  }
}

/* Lifts a swing to an arch, which is lower for the briefest and shortest steps. */
static void lift_swing(int start, int stop, Footprint *foot, const double *loose,
                       double clearance) {
  const double *from = foot[start - 1], *to = foot[stop], length = stop - start + 1;
  const double stride =
      fabs(to[X] - from[X]) + fabs(to[Y] - from[Y]) + 0.15 * fabs(to[YAW] - from[YAW]);
  const double peak = clearance * fmin(1, fmin(length / 9, stride / 0.04));
  for (int t = start; t < stop; t++) {
    const double from_floor = fmin(t - start + 1, stop - t);
    const double least = peak * sin(fmin(1, from_floor / fmin(length / 2, 6)) * M_PI / 2);
    foot[t][HEIGHT] += at_least(least - foot[t][HEIGHT], 0) * loose[t];
  }
}

static void lock(int frames, Footprint *foot, bool (*contacts)[2], const bool *fixed,
                 double clearance, Frame *work, double *loose, double *travelled) {
  bool anchored = memchr(fixed, true, frames);
  for (int t = 0; t < frames; t++) anchored |= work[t].planted = contacts[t][0] || contacts[t][1];
  if (!anchored) return;
  freedom(frames, fixed, RAMP, loose);
  progress(frames, foot, travelled);
  for (int start = 0, stop; start < frames; start = stop) {
    stop = phase_end(frames, work, start);
    if (work[start].planted) hold_stance(stop - start, foot + start, fixed + start, work + start);
  }
  for (int column = 0; column < PRINT_SIZE; column++) {
    for (int t = 0; t < frames; t++) {
      double *change = &work[t].change[column];
      if (column == YAW) *change = clip(*change, -MAX_TWIST, MAX_TWIST);
      if (column >= HEIGHT) *change = -foot[t][column] * loose[t];
      if (fixed[t]) *change = 0;
      const bool flat = contacts[t][0] && contacts[t][1];
      work[t].given = fixed[t] || (column == PITCH ? flat : work[t].planted);
      work[t].along = column <= YAW ? travelled[t] : t;
    }
    interpolate(work, work + frames, column);
    for (int t = 0; t < frames; t++) foot[t][column] += work[t].change[column];
    double before = foot[0][column];
    for (int t = 1; t < frames - 1; t++) { /* Smooths the swings. */
      const double now = foot[t][column];
      if (!work[t].planted && !fixed[t])
        foot[t][column] += (foot[t + 1][column] - 2 * now + before) / 4;
      before = now;
    }
  }
  for (int start = 0, stop; start < frames; start = stop) {
    stop = phase_end(frames, work, start);
    if (!work[start].planted && start && stop < frames)
      lift_swing(start, stop, foot, loose, clearance);
  }
  for (int t = 0; t < frames; t++)
    if (!fixed[t]) foot[t][HEIGHT] = at_least(foot[t][HEIGHT], 0);
}

/* In place. It is false if memory has run out. */
bool lock_foot(int frames, Footprint *foot, bool (*contacts)[2], const bool *fixed,
               double clearance) {
  Frame *work = calloc(frames + 1, sizeof *work);
  double *curves = calloc(frames + 1, 2 * sizeof *curves);
  const bool allocated = work && curves;
  if (allocated) lock(frames, foot, contacts, fixed, clearance, work, curves, curves + frames);
  free(work), free(curves);
  return allocated;
}
