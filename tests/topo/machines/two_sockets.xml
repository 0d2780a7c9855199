<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0x3" allowed_nodeset="0x3">
 <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
  <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
  <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[00-02]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[02-02]" pci_busid="0000:00:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0300 [1a03:2000] [0000:0000] 00"/>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[0c-20]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[0d-20]" pci_busid="0000:0c:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[0e-20]" pci_busid="0000:0d:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[10-10]" pci_busid="0000:0e:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
     </object>
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[11-11]" pci_busid="0000:0e:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
       <object type="OSDev" name="mlx4_0" osdev_type="3">
        <info name="Port1State" value="1"/>
        <info name="Port2State" value="4"/>
       </object>
      </object>
     </object>
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[20-20]" pci_busid="0000:0e:02.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="PCIDev" pci_busid="0000:20:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
     </object>
    </object>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[4c-60]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[50-50]" pci_busid="0000:4c:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:50:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
   </object>
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[60-60]" pci_busid="0000:4c:02.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:60:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
   </object>
  </object>
 </object>
 <object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2">
  <object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
  <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[2c-40]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[2d-40]" pci_busid="0000:2c:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[2e-40]" pci_busid="0000:2d:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[30-30]" pci_busid="0000:2e:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="PCIDev" pci_busid="0000:30:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
     </object>
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[31-31]" pci_busid="0000:2e:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="PCIDev" pci_busid="0000:31:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
       <object type="OSDev" name="mlx5_0" osdev_type="3">
        <info name="Port1State" value="2"/>
       </object>
      </object>
     </object>
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[40-40]" pci_busid="0000:2e:02.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="PCIDev" pci_busid="0000:40:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
     </object>
    </object>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[6c-80]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[6d-80]" pci_busid="0000:6c:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[6e-80]" pci_busid="0000:6d:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[70-70]" pci_busid="0000:6e:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="PCIDev" pci_busid="0000:70:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
     </object>
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[80-80]" pci_busid="0000:6e:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="PCIDev" pci_busid="0000:80:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
     </object>
    </object>
   </object>
  </object>
  <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[a0-a2]">
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[a1-a1]" pci_busid="0000:a0:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:a1:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
     <object type="OSDev" name="mlx5_1" osdev_type="3">
      <info name="Port1State" value="4"/>
     </object>
    </object>
    <object type="PCIDev" pci_busid="0000:a1:00.1" pci_type="0207 [15b3:1021] [0000:0000] 00">
     <object type="OSDev" name="mlx5_2" osdev_type="3">
      <info name="Port1State" value="4"/>
     </object>
    </object>
   </object>
   <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[a2-a2]" pci_busid="0000:a0:02.0" pci_type="0604 [0000:0000] [0000:0000] 00">
    <object type="PCIDev" pci_busid="0000:a2:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
     <object type="OSDev" name="mlx5_3" osdev_type="3">
      <info name="Port1State" value="4"/>
     </object>
    </object>
   </object>
  </object>
 </object>
</object>
</topology>
