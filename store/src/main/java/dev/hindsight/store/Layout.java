package dev.hindsight.store;

import java.util.List;

/**
 * Says which table, and which version of its columns, an image belongs to.
 *
 * @param key positions of the primary key's columns in the image; empty without a key
 */
public record Layout(int table, int version, List<Integer> key) {}
