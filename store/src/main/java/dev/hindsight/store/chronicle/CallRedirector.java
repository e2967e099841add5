package dev.hindsight.store.chronicle;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Set;

/**
 * Points a class file's calls of chosen static methods at another class. Only the constant pool
 * changes (JVMS 4.4), so code and stack maps stay valid: two entries that name the new owner are
 * appended, and the chosen method references get their index.
 */
final class CallRedirector {
  /** Every overload of a static method. Its owner is a class, not an interface. */
  record Method(String owner, String name) {}

  private static final int POOL_COUNT_OFFSET = 8;
  private static final byte UTF8 = 1;
  private static final byte LONG = 5;
  private static final byte DOUBLE = 6;
  private static final byte CLASS = 7;
  private static final byte METHOD_REF = 10;

  private final Set<Method> methods;
  private final byte[] newOwner;

  CallRedirector(Set<Method> methods, String newOwner) {
    this.methods = methods;
    this.newOwner = newOwner.replace('.', '/').getBytes(UTF_8);
  }

  byte[] redirect(byte[] classFile) {
    ByteBuffer in = ByteBuffer.wrap(classFile);
    int count = in.getChar(POOL_COUNT_OFFSET);
    int[] entries = new int[count];
    int poolEnd = POOL_COUNT_OFFSET + 2;
    for (int index = 1; index < count; index++) {
      byte tag = in.get(poolEnd);
      entries[index] = poolEnd;
      poolEnd += entrySize(in, poolEnd);
      if (tag == LONG || tag == DOUBLE) {
        index++;
      }
    }

    ByteBuffer out = ByteBuffer.allocate(classFile.length + newOwner.length + 6);
    out.put(classFile, 0, poolEnd);
    out.put(UTF8).putChar((char) newOwner.length).put(newOwner);
    out.put(CLASS).putChar((char) count);
    out.put(classFile, poolEnd, classFile.length - poolEnd);
    out.putChar(POOL_COUNT_OFFSET, (char) (count + 2));
    for (int entry : entries) {
      if (entry != 0 && in.get(entry) == METHOD_REF) {
        String owner = name(in, entries, in.getChar(entry + 1)).replace('/', '.');
        if (methods.contains(new Method(owner, name(in, entries, in.getChar(entry + 3))))) {
          out.putChar(entry + 1, (char) (count + 1));
        }
      }
    }
    return out.array();
  }

  /** Reads the name of a Class or NameAndType entry. Both begin with its index. */
  private static String name(ByteBuffer in, int[] entries, int index) {
    int text = entries[in.getChar(entries[index] + 1)];
    byte[] name = new byte[in.getChar(text + 1)];
    in.get(text + 3, name);
    return new String(name, UTF_8);
  }

  private static int entrySize(ByteBuffer in, int entry) {
    return switch (in.get(entry)) {
      case UTF8 -> 3 + in.getChar(entry + 1);
      case CLASS, 8, 16, 19, 20 -> 3;
      case 15 -> 4;
      case 3, 4, 9, METHOD_REF, 11, 12, 17, 18 -> 5;
      case LONG, DOUBLE -> 9;
      default -> throw new ClassFormatError("Unknown constant pool tag " + in.get(entry));
    };
  }
}
