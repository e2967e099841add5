package dev.hindsight.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jdi.Bootstrap;
import com.sun.jdi.Method;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.Connector;
import com.sun.jdi.connect.ListeningConnector;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.event.ClassPrepareEvent;
import com.sun.jdi.event.Event;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.request.ClassPrepareRequest;
import com.sun.jdi.request.EventRequest;
import java.util.Map;

/**
 * Freezes a JVM as it enters a method, through its debugger, so that the product needs no hooks.
 */
final class Breakpoint implements AutoCloseable {
  private final ListeningConnector connector =
      Bootstrap.virtualMachineManager().listeningConnectors().stream()
          .filter(each -> each.transport().name().equals("dt_socket"))
          .findAny()
          .orElseThrow();
  private final Map<String, Connector.Argument> arguments = connector.defaultArguments();
  private VirtualMachine vm;
  private String method;
  private int suspension = EventRequest.SUSPEND_ALL;

  Breakpoint() throws Exception {
    arguments.get("localAddress").setValue("127.0.0.1");
    arguments.get("port").setValue(Integer.toString(Programs.freePort()));
    arguments.get("timeout").setValue("60000");
    connector.startListening(arguments);
  }

  /** The option for the JVM. */
  String option() {
    return "-agentlib:jdwp=transport=dt_socket,suspend=n,address=127.0.0.1:"
        + arguments.get("port").value();
  }

  /** The JVM does not start before this. */
  void attach() throws Exception {
    vm = connector.accept(arguments);
  }

  /** Sets the breakpoint at a method such as {@code store.ChangeStore.append}. */
  void set(String place) throws Exception {
    vm.suspend();
    String type = "dev.hindsight." + place.substring(0, place.lastIndexOf('.'));
    method = place.substring(place.lastIndexOf('.') + 1);
    ClassPrepareRequest loading = vm.eventRequestManager().createClassPrepareRequest();
    loading.addClassFilter(type);
    loading.enable();
    vm.classesByName(type).stream().filter(ReferenceType::isPrepared).forEach(this::setIn);
    vm.resume();
  }

  /** As {@link #set}, and the other threads run on. */
  void setForOneThread(String place) throws Exception {
    suspension = EventRequest.SUSPEND_EVENT_THREAD;
    set(place);
  }

  private void setIn(ReferenceType type) {
    assertThat(type.methodsByName(method)).as("%s in %s", method, type).isNotEmpty();
    for (Method overload : type.methodsByName(method)) {
      EventRequest request = vm.eventRequestManager().createBreakpointRequest(overload.location());
      request.setSuspendPolicy(suspension);
      request.enable();
    }
  }

  /** Returns with the JVM stopped, when the method has been entered this often. */
  void await(int times) throws InterruptedException {
    for (int left = times; ; ) {
      EventSet events = vm.eventQueue().remove(60_000);
      assertThat((Object) events).as("a call of " + method).isNotNull();
      for (Event event : events) {
        if (event instanceof ClassPrepareEvent loaded) {
          setIn(loaded.referenceType());
        } else if (event instanceof BreakpointEvent && --left == 0) {
          return;
        }
      }
      events.resume();
    }
  }

  /** Lets the JVM go on for good. */
  void release() {
    vm.dispose();
  }

  @Override
  public void close() throws Exception {
    connector.stopListening(arguments);
  }
}
