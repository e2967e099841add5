package dev.hindsight.it.apps;

import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs a program in a class loader that does not see the system class path, and so not the agent.
 * Takes that loader's path, the main class and its argument.
 */
public final class Container {
  private Container() {}

  public static void main(String[] args) throws Exception {
    List<URL> path = new ArrayList<>();
    for (String entry : args[0].split(File.pathSeparator)) {
      path.add(new File(entry).toURI().toURL());
    }
    ClassLoader loader =
        new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
    Thread.currentThread().setContextClassLoader(loader);
    loader
        .loadClass(args[1])
        .getMethod("main", String[].class)
        .invoke(null, (Object) new String[] {args[2]});
  }
}
