/* How validation tells that no key of a map comes twice, so that its bytes can be copied.
 * It may doubt a map that is in order: the rewriter, which is exact, has the last word. */
#ifndef PROTOSMITH_MAP_KEYS_H
#define PROTOSMITH_MAP_KEYS_H

#include "wire/wire.h"

/* Hashes of keys that are remembered at once, in all and for one map. */
#define KEY_SLOTS 512
#define MOST_KEYS 128
#define MOST_MAPS (DEFAULT_DEPTH / 2)

/* Adjacent entries of one map. */
typedef struct {
    const void *holder; /* tells apart the messages that are being walked */
    const Field *field;
    uintptr_t end;   /* the address after the last entry so far */
    uint64_t filter; /* a bit for each hash */
    uint32_t first_key, key_end;
    bool is_doubted;
} EntryRun;

typedef struct {
    EntryRun *innermost;
    EntryRun runs[MOST_MAPS + 1]; /* each lies in an entry of the one before */
    uint32_t hashes[KEY_SLOTS];
} MapKeys;

/* The first run stands for the whole input, so it never ends. */
INLINE void start_keys(MapKeys *keys)
{
    keys->innermost = keys->runs;
    keys->runs[0].end = UINTPTR_MAX;
    keys->runs[0].key_end = 0;
}

/* The run that an entry's record continues or starts; or NULL, if maps are nested too deeply. */
INLINE EntryRun *find_run(MapKeys *keys, const void *holder, const Field *field, const Byte *record)
{
    EntryRun *run = keys->innermost;
    for (; run->end <= (uintptr_t)record; run--)
        if (run->end == (uintptr_t)record && run->holder == holder && run->field == field)
            return keys->innermost = run;
    if (UNLIKELY(run == keys->runs + MOST_MAPS))
        return NULL;
    run[1] = (EntryRun){holder, field, .first_key = run->key_end, .key_end = run->key_end};
    return keys->innermost = run + 1;
}

/* The bytes of the key that leads an entry, which is not yet validated; or else no start. */
INLINE Slice leading_key(const Field *field, Slice entry)
{
    const Field *key = field->child->fields;
    const Slice none = {NULL, NULL};
    if (UNLIKELY(slice_size(entry) < 2 || *entry.start != key->tag))
        return none;
    const Byte *p = entry.start + 1;
    size_t size = *p;
    if (LIKELY(key->wire_type == LENGTH)) {
        p++;
        if (UNLIKELY(size >= 0x80)) {
            if (p == entry.end || *p >= 0x80)
                return none;
            size += ((size_t)*p++ << 7) - 0x80;
        }
    } else if (key->wire_type == VARINT) {
        for (size = 1; p + size < entry.end && p[size - 1] >= 0x80 && size < 10;)
            size++;
    } else {
        size = fixed_size(key);
    }
    return LIKELY(size <= (size_t)(entry.end - p)) ? (Slice){p, p + size} : none;
}

INLINE bool is_new_hash(MapKeys *keys, EntryRun *run, uint32_t hash)
{
    uint64_t bit = UINT64_C(1) << (hash >> 26);
    bool found = false;
    if (UNLIKELY(run->filter & bit))
        for (size_t i = run->first_key; i < run->key_end; i++)
            found |= keys->hashes[i] == hash;
    run->filter |= bit;
    keys->hashes[run->key_end++] = hash;
    return !found;
}

/* Whether this entry is the first of its run whose key may have come before. */
INLINE bool may_repeat_key(MapKeys *keys, const Backing *backing, const void *holder,
                           const Field *field, const Byte *record, Slice entry)
{
    EntryRun *run = find_run(keys, holder, field, record);
    if (UNLIKELY(run == NULL))
        return true;
    run->end = (uintptr_t)entry.end;
    if (UNLIKELY(run->is_doubted))
        return false;
    Slice key = leading_key(field, entry);
    bool has_room = run->key_end < KEY_SLOTS && run->key_end - run->first_key < MOST_KEYS;
    if (LIKELY(key.start && has_room) &&
        is_new_hash(keys, run, (uint32_t)hash_slice(readable(backing, key))))
        return false;
    return run->is_doubted = true;
}

#endif
