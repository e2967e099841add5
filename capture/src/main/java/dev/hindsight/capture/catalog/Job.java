package dev.hindsight.capture.catalog;

/** The settings of the capture job or the cleanup job. Those of the other kind are 0. */
public record Job(
    boolean running,
    int maxTrans,
    int maxScans,
    boolean continuous,
    long pollingSeconds,
    long retentionMinutes,
    long threshold) {
  /** The longest retention that SQL Server accepts, a hundred years. */
  public static final long FOREVER = 52_594_800;

  public static final Job CAPTURE = new Job(true, 500, 10, true, 5, 0, 0);
  public static final Job CLEANUP = new Job(true, 0, 0, false, 0, 4320, 5000);

  public Job running(boolean nowRunning) {
    return new Job(
        nowRunning, maxTrans, maxScans, continuous, pollingSeconds, retentionMinutes, threshold);
  }

  public Job retaining(long minutes) {
    return new Job(running, maxTrans, maxScans, continuous, pollingSeconds, minutes, threshold);
  }
}
