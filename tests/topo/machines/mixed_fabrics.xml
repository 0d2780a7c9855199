<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0x3" allowed_nodeset="0x3">
 <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
  <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
  <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[0f-10]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[10-10]" pci_busid="0000:0f:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="4"/>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[1f-20]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[20-20]" pci_busid="0000:1f:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:20:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="32"/>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[21-22]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[22-22]" pci_busid="0000:21:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:22:00.0" pci_type="0200 [15b3:1021] [0000:0000] 00" pci_link_speed="8">
     <object type="OSDev" name="mlx5_0" osdev_type="3">
      <info name="Port1State" value="4"/>
      <info name="Port1LID" value="0x0"/>
      <info name="Port1GID0" value="fe80:0000:0000:0000:0000:0000:0000:0022"/>
     </object>
    </object>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[23-24]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[24-24]" pci_busid="0000:23:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:24:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="16">
     <object type="OSDev" name="mlx5_1" osdev_type="3">
      <info name="Port1State" value="4"/>
      <info name="Port1LID" value="0x7"/>
      <info name="Port1GID0" value="fe80:0000:0000:0000:0000:0000:0000:0024"/>
     </object>
    </object>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[25-26]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[26-26]" pci_busid="0000:25:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:26:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64">
     <object type="OSDev" name="mlx5_2" osdev_type="3">
      <info name="Port1State" value="4"/>
      <info name="Port1LID" value="0x8"/>
      <info name="Port1GID0" value="fec0:0000:0000:0000:0000:0000:0000:0026"/>
     </object>
    </object>
   </object>
  </object>
 </object>
 <object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2">
  <object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
  <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[2f-30]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[30-30]" pci_busid="0000:2f:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:30:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64"/>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[3f-40]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[40-40]" pci_busid="0000:3f:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:40:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64"/>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[41-42]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[42-42]" pci_busid="0000:41:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:42:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64">
     <object type="OSDev" name="mlx5_3" osdev_type="3">
      <info name="Port1State" value="4"/>
      <info name="Port1LID" value="0x9"/>
      <info name="Port1GID0" value="fe80:0000:0000:0000:0000:0000:0000:0042"/>
     </object>
    </object>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[43-44]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[44-44]" pci_busid="0000:43:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:44:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64">
     <object type="OSDev" name="mlx5_4" osdev_type="3">
      <info name="Port1State" value="4"/>
      <info name="Port1LID" value="0xa"/>
      <info name="Port1GID0" value="fe80:0000:0000:0000:0000:0000:0000:0044"/>
     </object>
    </object>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[45-46]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[46-46]" pci_busid="0000:45:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:46:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64">
     <object type="OSDev" name="mlx5_5" osdev_type="3">
      <info name="Port1State" value="4"/>
      <info name="Port1LID" value="0xb"/>
      <info name="Port1GID0" value="fe80:0000:0000:0000:0000:0000:0000:0046"/>
     </object>
    </object>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[47-48]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[48-48]" pci_busid="0000:47:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:48:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64">
     <object type="OSDev" name="mlx5_6" osdev_type="3">
      <info name="Port1State" value="4"/>
      <info name="Port1LID" value="0xc"/>
      <info name="Port1GID0" value="fe80:0000:0000:0000:0000:0000:0000:0048"/>
     </object>
    </object>
   </object>
  </object>
 </object>
</object>
</topology>
